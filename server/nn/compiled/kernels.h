/*
 * Every op except dense convolution. These are memory-bound, so they read and write channel slices
 * in place, and quantize or dequantize as they go. Each call fills a range of output rows, so
 * several threads may run one op on disjoint ranges.
 */
#pragma once

#include "nn/compiled/compiled_graph.h"

struct row_range {
    int first, end;
};

/* What follows an op's own work: x * scale + shift if there is a scale, then the activation. */
struct epilogue {
    const float *scale, *shift; /* padded by LANES values */
    enum activation activation;
    bool is_quantized; /* the result is rounded to bytes, so the activation may be less exact */
};

INLINED struct epilogue op_get_epilogue(const struct fused_op *op)
{
    return (struct epilogue){op->scale, op->shift, op->activation, op->quant.scale != NULL};
}

INLINED void apply_scale(const struct epilogue *epilogue, int c, f32x8 x[UNROLL])
{
    if (epilogue->scale)
        FOR_UNROLLED (i)
            x[i] = x[i] * *(const f32x8 *)(epilogue->scale + c) +
                   *(const f32x8 *)(epilogue->shift + c);
}

INLINED void apply_gelu(f32x8 x[UNROLL])
{
    f32x8 gate[UNROLL];
    f32x8_normal_cdf_unrolled(gate, x);
    FOR_UNROLLED (i)
        x[i] *= gate[i];
}

/* To within 2e-4. The polynomial fits the normal distribution, and is 0 and 1 at the limits. */
INLINED void apply_approximate_gelu(f32x8 x[UNROLL])
{
    static const float COEFFICIENTS[] = {-1.88865972e-06F, 5.37919764e-05F, -0.000872111071F,
                                         0.00906819564F,   -0.0652827932F,  0.398482487F};
    f32x8 clamped[UNROLL], square[UNROLL], sum[UNROLL];
    FOR_UNROLLED (i) {
        clamped[i] = f32x8_clamp(x[i], -3.9F, 3.9F);
        square[i] = clamped[i] * clamped[i];
        sum[i] = f32x8_splat(2.84317944e-08F);
    }
#pragma GCC unroll 6
    for (gsize term = 0; term < G_N_ELEMENTS(COEFFICIENTS); term++)
        FOR_UNROLLED (i)
            sum[i] = sum[i] * square[i] + COEFFICIENTS[term];
    FOR_UNROLLED (i)
        x[i] *= sum[i] * clamped[i] + 0.5F;
}

INLINED void apply_activation(const struct epilogue *epilogue, f32x8 x[UNROLL])
{
    if (epilogue->activation == ACT_RELU) {
        FOR_UNROLLED (i)
            x[i] = f32x8_max(x[i], f32x8_splat(0));
    } else if (epilogue->activation == ACT_SIGMOID) {
        f32x8_sigmoid_unrolled(x, x);
    } else if (epilogue->activation == ACT_SILU) {
        f32x8 gate[UNROLL];
        f32x8_sigmoid_unrolled(gate, x);
        FOR_UNROLLED (i)
            x[i] *= gate[i];
    } else if (epilogue->activation == ACT_GELU && epilogue->is_quantized) {
        apply_approximate_gelu(x);
    } else if (epilogue->activation == ACT_GELU) {
        apply_gelu(x);
    }
}

INLINED void apply_epilogue(const struct epilogue *epilogue, int c, f32x8 x[UNROLL])
{
    apply_scale(epilogue, c, x);
    apply_activation(epilogue, x);
}

/*
 * Stores the sums of `count` consecutive pixels, at most UNROLL, in the channels from `c`: scaled
 * and shifted, with the residual added, and activated.
 */
INLINED void finish_pixels(const struct convolution_views *views, const struct epilogue *epilogue,
                           gsize pixel, int count, int c, f32x8 sums[UNROLL])
{
    apply_scale(epilogue, c, sums);
    if (views->residual.values)
        FOR_UNROLLED (i)
            sums[i] += view_load(&views->residual, pixel + MIN(i, count - 1), c);
    apply_activation(epilogue, sums);
    FOR_UNROLLED (i)
        if (i < count)
            view_store(&views->out, pixel + i, c, sums[i]);
}

void kernel_map(struct view out, struct view in, struct epilogue epilogue, struct row_range rows);
/* Brings each pixel's channels to a mean of 0 and a variance of 1, then scales and shifts them. */
void kernel_layer_norm(struct view out, struct view in, float epsilon, struct epilogue epilogue,
                       struct row_range rows);
/* OP_ADD or OP_MULTIPLY. `b` may be a single pixel. */
void kernel_combine(struct view out, struct view a, struct view b, enum operation operation,
                    struct row_range rows);
void kernel_max_pool(struct view out, struct view in, struct window window, struct row_range rows);
/* Each output pixel is the mean of its own block of the input. */
void kernel_average(struct view out, struct view in, int block_height, int block_width,
                    struct row_range rows);
void kernel_upsample(struct view out, struct view in, struct row_range rows);

/* weights: [C/LANES,K,K,LANES] */
void kernel_depthwise(struct view out, struct view in, struct window window,
                      const float *conv_weights, struct epilogue epilogue, struct row_range rows);
