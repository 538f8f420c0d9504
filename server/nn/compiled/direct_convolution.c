/*
 * An output pixel is a row of a matrix product, and each row of its window is one segment. Only
 * segments that reach past the left or right edge, or are dilated, are copied.
 */
#include "nn/compiled/direct_convolution.h"

#include "nn/compiled/layout.h"
#include "nn/compiled/quantization.h"
#include "nn/compiled/winograd.h"

enum algorithm { ALGORITHM_FLOAT, ALGORITHM_INT8, ALGORITHM_WINOGRAD };

struct direct_convolution {
    enum algorithm algorithm;
    struct window window;
    struct epilogue epilogue;
    float *scale, *shift;    /* the epilogue's */
    gsize segment_bytes;     /* rounded up to whole vectors */
    guint8 *padding_segment; /* stands for zeros */
    union {
        struct float_matrix float_weights;
        struct int8_matrix int8_weights;
        struct winograd_weights winograd_weights;
    };
};

/* [O,I,K,K] -> [O,K,K,I], for elements of `size` bytes. */
INLINED void *move_channels_last(const void *conv_weights, struct shape shape, gsize size)
{
    gsize inputs = (gsize)shape.sizes[1], area = (gsize)(shape.sizes[2] * shape.sizes[3]);
    if (area == 1)
        return g_memdup2(conv_weights, shape_numel(shape) * size);
    char *result = g_malloc(shape_numel(shape) * size);
    const char *from = conv_weights;
    for (gsize o = 0; o < (gsize)shape.sizes[0]; o++)
        for (gsize c = 0; c < inputs; c++)
            for (gsize tap = 0; tap < area; tap++, from += size)
                memcpy(result + ((o * area + tap) * inputs + c) * size, from, size);
    return result;
}

static void pack_weights(struct direct_convolution *conv, const struct compiled_graph *compiled,
                         const struct fused_op *op, struct gemm_shape shape)
{
    struct shape stored_shape = op->node->weight->shape;
    gsize channel_bytes = shape.column_count * sizeof(float);
    if (conv->algorithm == ALGORITHM_INT8) {
        struct int8_weights quantized = quantize_weights(compiled, op);
        g_autofree gint8 *stored = quantized.conv_weights;
        g_autofree float *scale = quantized.scale, *shift = quantized.shift;
        g_autofree gint8 *plain = move_channels_last(stored, stored_shape, sizeof *stored);
        conv->int8_weights = int8_matrix_pack(plain, shape, op->inputs[0]->quant.zero_point);
        memcpy(conv->scale, scale, channel_bytes);
        memcpy(conv->shift, shift, channel_bytes);
        return;
    }
    for (int c = 0; c < shape.column_count; c++)
        conv->scale[c] = 1;
    memcpy(conv->shift, op->shift, channel_bytes);
    g_autofree float *stored = compiled_graph_fold_weights(compiled, op);
    if (conv->algorithm == ALGORITHM_WINOGRAD) {
        winograd_weights_init(&conv->winograd_weights, stored, stored_shape);
        return;
    }
    g_autofree float *plain = move_channels_last(stored, stored_shape, sizeof *stored);
    conv->float_weights = float_matrix_pack(plain, shape);
}

struct direct_convolution *direct_convolution_new(const struct compiled_graph *compiled,
                                                  const struct fused_op *op)
{
    const struct node *node = op->node;
    struct quant_params input = op->inputs[0]->quant;
    struct gemm_shape shape = {node->channels, node->window.kernel,
                               node->window.kernel * node->inputs[0]->channels};
    struct direct_convolution *conv = g_new0(struct direct_convolution, 1);
    if (input.scale)
        conv->algorithm = ALGORITHM_INT8;
    else if (winograd_supports_node(node))
        conv->algorithm = ALGORITHM_WINOGRAD;
    conv->window = node->window;
    conv->scale = g_new0(float, node->channels + LANES);
    conv->shift = g_new0(float, node->channels + LANES);
    conv->epilogue = op_get_epilogue(op);
    conv->epilogue.scale = conv->scale;
    conv->epilogue.shift = conv->shift;
    conv->segment_bytes = (gsize)round_up_to_multiple(
        shape.segment_length * (int)quant_get_element_size(input), sizeof(f32x8));
    conv->padding_segment = g_malloc(conv->segment_bytes);
    memset(conv->padding_segment, input.zero_point, conv->segment_bytes);
    pack_weights(conv, compiled, op, shape);
    return conv;
}

void direct_convolution_free(struct direct_convolution *conv)
{
    switch (conv->algorithm) {
    case ALGORITHM_FLOAT: float_matrix_clear(&conv->float_weights); break;
    case ALGORITHM_INT8: int8_matrix_clear(&conv->int8_weights); break;
    case ALGORITHM_WINOGRAD: winograd_weights_clear(&conv->winograd_weights); break;
    }
    g_free(conv->scale);
    g_free(conv->shift);
    g_free(conv->padding_segment);
    g_free(conv);
}

/* The segments' pointers, then the copied segments. */
gsize direct_convolution_get_scratch_bytes(const struct direct_convolution *conv)
{
    if (conv->algorithm == ALGORITHM_WINOGRAD)
        return winograd_get_scratch_bytes(&conv->winograd_weights);
    return conv->window.kernel * (sizeof(gemm_segment) + GEMM_BLOCK_ROWS * conv->segment_bytes);
}

/* The window's row that starts at column `left` of `input_row`. */
static void copy_segment(const struct direct_convolution *conv, char *segment,
                         const char *input_row, int left, const struct view *in)
{
    gsize pixel_bytes = in->channels * quant_get_element_size(in->quant);
    for (int tap = 0; tap < conv->window.kernel; tap++, segment += pixel_bytes) {
        int x = left + tap * conv->window.dilation;
        bool is_inside = x >= 0 && x < in->width;
        memcpy(segment, is_inside ? input_row + x * pixel_bytes : (char *)conv->padding_segment,
               pixel_bytes);
    }
}

/* For `count` output pixels from `first`. */
static struct gemm_input locate_segments(const struct direct_convolution *conv, struct view in,
                                         int output_width, int first, int count, void *scratch)
{
    struct window window = conv->window;
    gemm_segment *segments = scratch;
    char *copy = (char *)(segments + window.kernel);
    gsize pixel_bytes = in.channels * quant_get_element_size(in.quant);
    /* Windows whose left edge is from 0 to this are read in place. */
    int max_left = window.dilation == 1 ? in.width - window.kernel : -1;
    for (int ky = 0; ky < window.kernel; ky++) {
        const void **rows = segments[ky];
        for (int row = 0, y = first / output_width, x = first % output_width; row < count;
             y++, x = 0) {
            int input_y = y * window.stride - window.padding + ky * window.dilation;
            int left = x * window.stride - window.padding;
            int end = MIN(count, row + output_width - x);
            for (; row < end && (input_y < 0 || input_y >= in.height); row++)
                rows[row] = conv->padding_segment;
            const char *input_row = in.values + (gsize)MAX(input_y, 0) * in.width * pixel_bytes;
            for (; row < end; row++, left += window.stride) {
                if (G_LIKELY(left >= 0 && left <= max_left)) {
                    rows[row] = input_row + left * pixel_bytes;
                    continue;
                }
                copy_segment(conv, copy, input_row, left, &in);
                rows[row] = copy;
                copy += conv->segment_bytes;
            }
        }
        for (int row = count; row < round_up_to_multiple(count, GEMM_ROW_MULTIPLE); row++)
            rows[row] = conv->padding_segment;
    }
    return (struct gemm_input){segments, count};
}

union block_sums {
    gemm_float_row floats[GEMM_BLOCK_ROWS];
    gemm_integer_row integers[GEMM_BLOCK_ROWS];
};

struct block {
    const union block_sums *sums;
    bool has_integers;
    int first_pixel, pixel_count, first_channel;
};

INLINED void finish_block_rows(const struct convolution_views *views,
                               const struct epilogue *epilogue, struct block block, int row,
                               int count, int column)
{
    f32x8 sums[UNROLL];
    FOR_UNROLLED (i) {
        sums[i] = *(const f32x8 *)&block.sums->floats[row + MIN(i, count - 1)][column];
        if (block.has_integers)
            sums[i] = __builtin_convertvector((i32x8)sums[i], f32x8);
    }
    finish_pixels(views, epilogue, (gsize)block.first_pixel + row, count,
                  block.first_channel + column, sums);
}

/* Whole groups of rows by whole vectors. `activation` and `is_quantized` are constants. */
INLINED void finish_interior(struct convolution_views views, struct epilogue epilogue,
                             struct block block, enum activation activation, bool is_quantized)
{
    epilogue.activation = activation;
    epilogue.is_quantized = is_quantized;
    if (!epilogue.scale || is_quantized != (views.out.quant.scale != NULL))
        __builtin_unreachable();
    int end = MIN(GEMM_BLOCK_COLUMNS, views.out.channels - block.first_channel) - LANES;
    for (int row = 0; row + UNROLL <= block.pixel_count; row += UNROLL)
        for (int column = 0; column <= end; column += LANES) {
            if (views.out.channels - (block.first_channel + column) < LANES)
                __builtin_unreachable();
            finish_block_rows(&views, &epilogue, block, row, UNROLL, column);
        }
}

/* A function for each case, since registers do not suffice for the invariants of several. */
#define DEFINE_FINISH_INTERIOR(name, activation)                                                   \
    VECTORIZED static void name(const struct convolution_views *views,                             \
                                const struct epilogue *epilogue, const struct block *block)        \
    {                                                                                              \
        if (epilogue->is_quantized)                                                                \
            finish_interior(*views, *epilogue, *block, activation, true);                          \
        else                                                                                       \
            finish_interior(*views, *epilogue, *block, activation, false);                         \
    }

DEFINE_FINISH_INTERIOR(finish_linear_interior, ACT_NONE)
DEFINE_FINISH_INTERIOR(finish_relu_interior, ACT_RELU)
DEFINE_FINISH_INTERIOR(finish_silu_interior, ACT_SILU)
DEFINE_FINISH_INTERIOR(finish_sigmoid_interior, ACT_SIGMOID)
DEFINE_FINISH_INTERIOR(finish_gelu_interior, ACT_GELU)

/* The last rows and the last vector, where they are incomplete. */
VECTORIZED static void finish_edges(struct convolution_views views, struct epilogue epilogue,
                                    struct block block)
{
    int column_count = MIN(GEMM_BLOCK_COLUMNS, views.out.channels - block.first_channel);
    for (int column = 0; column < column_count; column += LANES) {
        int row = column + LANES <= column_count ? block.pixel_count / UNROLL * UNROLL : 0;
        for (; row < block.pixel_count; row += UNROLL)
            finish_block_rows(&views, &epilogue, block, row, MIN(UNROLL, block.pixel_count - row),
                              column);
    }
}

static void finish_block(const struct convolution_views *views, const struct epilogue *epilogue,
                         const struct block *block)
{
    switch (epilogue->activation) {
    case ACT_NONE: finish_linear_interior(views, epilogue, block); break;
    case ACT_RELU: finish_relu_interior(views, epilogue, block); break;
    case ACT_SILU: finish_silu_interior(views, epilogue, block); break;
    case ACT_SIGMOID: finish_sigmoid_interior(views, epilogue, block); break;
    case ACT_GELU: finish_gelu_interior(views, epilogue, block); break;
    }
    if (block->pixel_count % UNROLL || views->out.channels % LANES)
        finish_edges(*views, *epilogue, *block);
}

void direct_convolution_run(const struct direct_convolution *conv, struct convolution_views views,
                            struct work_part part, void *scratch)
{
    if (conv->algorithm == ALGORITHM_WINOGRAD) {
        winograd_run(&conv->winograd_weights, views, conv->epilogue, part, scratch);
        return;
    }
    gint64 pixel_count = (gint64)views.out.height * views.out.width;
    int end = (int)(pixel_count * (part.index + 1) / part.count);
    _Alignas(ARENA_ALIGNMENT) union block_sums sums;
    struct block block = {&sums, conv->algorithm == ALGORITHM_INT8,
                          .first_pixel = (int)(pixel_count * part.index / part.count)};
    for (; block.first_pixel < end; block.first_pixel += block.pixel_count) {
        /* The last two blocks share what remains, since a short one reuses each weight less. */
        int remaining = end - block.first_pixel;
        block.pixel_count =
            remaining <= GEMM_BLOCK_ROWS
                ? remaining
                : MIN(GEMM_BLOCK_ROWS, round_up_to_multiple(remaining / 2, GEMM_ROW_MULTIPLE));
        struct gemm_input input = locate_segments(conv, views.in, views.out.width,
                                                  block.first_pixel, block.pixel_count, scratch);
        for (int c = 0; c < views.out.channels; c += GEMM_BLOCK_COLUMNS) {
            if (block.has_integers)
                int8_matrix_multiply(sums.integers, input, &conv->int8_weights, c);
            else
                float_matrix_multiply(sums.floats, input, &conv->float_weights, c);
            block.first_channel = c;
            finish_block(&views, &conv->epilogue, &block);
        }
    }
}
