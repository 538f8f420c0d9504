/*
 * A graph rewritten for inference, independent of the image size. A convolution is fused with the
 * batch norm, residual add and activation that follow it; dropout and nodes that no output needs
 * are removed. A value whose producer and consumers all accept strided channels is written directly
 * into its concatenation.
 *
 * The engine owns it. It is immutable after compiled_graph_init(), so any thread may read it.
 */
#pragma once

#include "nn/compiled/view.h"
#include "nn/graph.h"

enum { DEPTHWISE_MAX_STRIDE = 2, DEPTHWISE_MAX_KERNEL_SIZE = 17 };

struct fused_op {
    int index;
    const struct node *node; /* the first of those fused; its operation is the op's */
    struct fused_op *inputs[NODE_MAX_INPUTS];

    /* Applied to the node's result in this order, each if set. */
    const struct node *norm;
    struct fused_op *residual;
    enum activation activation;

    /* Of each channel, for convolutions and norms; padded by LANES values. */
    float *scale, *shift;
    float *depthwise_weights; /* as kernel_depthwise() takes them */

    /* A dense convolution that our kernels run, and not oneDNN's. The graph owns it. */
    bool is_direct;
    struct direct_convolution *direct;

    struct quant_params quant; /* of the result. A dense convolution that reads bytes is int8 */
    struct fused_op *concat_parent; /* the concatenation that the result lies in, if any */
    int concat_offset;
    bool is_output;
};

struct compiled_graph {
    GPtrArray *ops; /* in execution order; the first is the image */
    struct fused_op *inputs[GRAPH_MAX_INPUTS], *outputs[GRAPH_MAX_OUTPUTS];
    graph *graph;
    weights *values;
    GPtrArray *allocations; /* the memory that ops point to */
};

struct compile_options {
    bool int8, direct_convolutions;
};

void compiled_graph_init(struct compiled_graph *compiled, graph *g, weights *values,
                         struct compile_options options);
void compiled_graph_clear(struct compiled_graph *compiled);

/* Zeroed, and freed with the compiled graph. */
void *compiled_graph_allocate(struct compiled_graph *compiled, gsize bytes);

/* A convolution op's weights, [O,I,K,K], with its batch norm folded in. */
float *compiled_graph_fold_weights(const struct compiled_graph *compiled,
                                   const struct fused_op *op);

/* Whether it is a convolution other than the usual depthwise ones. */
bool op_is_dense_conv(const struct fused_op *op);
bool op_uses_onednn(const struct fused_op *op);

INLINED int get_effective_kernel_size(struct window window)
{
    return window.dilation * (window.kernel - 1) + 1;
}
