/* Chooses which values are uint8 and their scales, and quantizes the weights that read them. */
#pragma once

#include "nn/compiled/compiled_graph.h"

/* Sets each op's `quant`, and inserts a quantize op wherever an int8 convolution would read floats.
 */
void assign_quant_params(struct compiled_graph *compiled);

/* Channel o is sum(weight * (byte - zero_point)) * scale[o] + shift[o]. */
struct int8_weights {
    gint8 *conv_weights; /* [O,I,K,K] */
    float *scale, *shift;
};

struct int8_weights quantize_weights(const struct compiled_graph *compiled,
                                     const struct fused_op *op);
