/*
 * Depthwise convolution, always in float32: it has too few products to gain from int8, and is the
 * layer most sensitive to quantization. It processes one vector of channels of one tile at a time.
 */
#include "nn/compiled/kernels.h"

enum {
    TILE_HEIGHT = 16,
    TILE_WIDTH = 32,
    ACCUMULATOR_COUNT = 8, /* outputs summed together, each in a register */
    MAX_PADDED_PIXELS = ((TILE_HEIGHT - 1) * DEPTHWISE_MAX_STRIDE + DEPTHWISE_MAX_KERNEL_SIZE) *
                        ((TILE_WIDTH - 1) * DEPTHWISE_MAX_STRIDE + DEPTHWISE_MAX_KERNEL_SIZE),
};

struct tile {
    int top, left, height, width;
};

/* With zeros where it lies outside the map. */
INLINED void copy_padded_tile(f32x8 *padded, const struct view *in, int c, struct tile tile)
{
    for (int y = tile.top; y < tile.top + tile.height; y++) {
        bool inside = y >= 0 && y < in->height;
        int x = tile.left, end = tile.left + tile.width;
        for (; x < 0; x++)
            *padded++ = f32x8_splat(0);
        for (; inside && x < MIN(end, in->width); x++)
            *padded++ = view_load(in, (gsize)y * in->width + x, c);
        for (; x < end; x++)
            *padded++ = f32x8_splat(0);
    }
}

#define FOR_ACCUMULATORS(i, count) _Pragma("GCC unroll 8") for (int i = 0; i < (count); i++)

/* `count` adjacent outputs. With a constant window, each input vector is loaded once for a row. */
INLINED void accumulate_outputs(f32x8 *sums, int count, const f32x8 *corner, int pitch,
                                const f32x8 *taps, struct window window)
{
    f32x8 accumulators[ACCUMULATOR_COUNT] = {0};
#pragma GCC unroll 1
    for (int ky = 0; ky < window.kernel; ky++, taps += window.kernel) {
        const f32x8 *row = corner + (gsize)ky * window.dilation * pitch;
        if (!__builtin_constant_p(window.kernel)) {
            for (int kx = 0; kx < window.kernel; kx++)
                FOR_ACCUMULATORS (i, count)
                    accumulators[i] += row[i * window.stride + kx * window.dilation] * taps[kx];
            continue;
        }
#pragma GCC unroll 24
        for (int x = 0; x < (count - 1) * window.stride + window.kernel; x++)
            FOR_ACCUMULATORS (i, count)
                if (x >= i * window.stride && x < i * window.stride + window.kernel)
                    accumulators[i] += row[x] * taps[x - i * window.stride];
    }
    FOR_ACCUMULATORS (i, count)
        sums[i] = accumulators[i];
}

/* sums: [height,width] of `tile`, whose width is a multiple of UNROLL. */
INLINED void accumulate_tile(f32x8 *sums, struct tile tile, const f32x8 *padded, int pitch,
                             const f32x8 *taps, struct window window)
{
    for (int y = 0; y < tile.height; y++, sums += tile.width) {
        const f32x8 *row = padded + (gsize)y * window.stride * pitch;
        int x = 0;
        for (; x + ACCUMULATOR_COUNT <= tile.width; x += ACCUMULATOR_COUNT)
            accumulate_outputs(sums + x, ACCUMULATOR_COUNT, row + x * window.stride, pitch, taps,
                               window);
        if (x < tile.width)
            accumulate_outputs(sums + x, UNROLL, row + x * window.stride, pitch, taps, window);
    }
}

VECTORIZED static void dispatch_on_window(f32x8 *sums, struct tile tile, const f32x8 *padded,
                                          int pitch, const f32x8 *taps, struct window window)
{
    bool is_dense = window.stride == 1 && window.dilation == 1;
    if (is_dense && window.kernel == 3)
        accumulate_tile(sums, tile, padded, pitch, taps, (struct window){3, 1, .dilation = 1});
    else if (is_dense && window.kernel == 5)
        accumulate_tile(sums, tile, padded, pitch, taps, (struct window){5, 1, .dilation = 1});
    else if (is_dense && window.kernel == 7)
        accumulate_tile(sums, tile, padded, pitch, taps, (struct window){7, 1, .dilation = 1});
    else if (window.stride == 1)
        accumulate_tile(sums, tile, padded, pitch, taps,
                        (struct window){window.kernel, 1, .dilation = window.dilation});
    else
        accumulate_tile(sums, tile, padded, pitch, taps,
                        (struct window){window.kernel, 2, .dilation = window.dilation});
}

VECTORIZED static void convolve_tile(struct view out, struct view in, struct window window,
                                     const f32x8 *taps, struct epilogue epilogue, int c,
                                     struct tile tile)
{
    _Alignas(sizeof(f32x8)) f32x8 padded[MAX_PADDED_PIXELS], sums[TILE_HEIGHT * TILE_WIDTH];
    struct tile rounded = tile;
    rounded.width = round_up_to_multiple(tile.width, UNROLL);
    int stride = window.stride;
    struct tile source = {tile.top * stride - window.padding, tile.left * stride - window.padding,
                          (tile.height - 1) * stride + get_effective_kernel_size(window),
                          (rounded.width - 1) * stride + get_effective_kernel_size(window)};
    copy_padded_tile(padded, &in, c, source);
    dispatch_on_window(sums, rounded, padded, source.width, taps, window);
    struct convolution_views views = {.out = out};
    for (int y = 0; y < tile.height; y++) {
        gsize first = (gsize)(tile.top + y) * out.width + tile.left;
        for (int x = 0; x < tile.width; x += UNROLL) {
            f32x8 group[UNROLL];
            FOR_UNROLLED (i)
                group[i] = sums[y * rounded.width + x + i];
            finish_pixels(&views, &epilogue, first + x, MIN(UNROLL, tile.width - x), c, group);
        }
    }
}

void kernel_depthwise(struct view out, struct view in, struct window window,
                      const float *conv_weights, struct epilogue epilogue, struct row_range rows)
{
    for (int top = rows.first; top < rows.end; top += TILE_HEIGHT) {
        for (int left = 0; left < out.width; left += TILE_WIDTH) {
            struct tile tile = {top, left, MIN(TILE_HEIGHT, rows.end - top),
                                MIN(TILE_WIDTH, out.width - left)};
            for (int c = 0; c < in.channels; c += LANES)
                convolve_tile(
                    out, in, window,
                    (const f32x8 *)(conv_weights + (gsize)c * window.kernel * window.kernel),
                    epilogue, c, tile);
        }
    }
}
