/* Translates a graph into ONNX nodes, as the engines run it in inference. See builder.h. */
#pragma once

#include "nn/graph.h"
#include "nn/onnx/operations.h"

/*
 * `inputs` has a float32 [N,C,H,W] value for each of the graph's inputs, and `values` must match
 * the graph. Sets the outputs in the bit mask `requested` that the graph has, and the rest to NULL.
 */
void onnx_add_network(onnx_builder *b, const graph *g, const weights *values,
                      const onnx_value *inputs, unsigned requested,
                      onnx_value outputs[GRAPH_MAX_OUTPUTS]);
