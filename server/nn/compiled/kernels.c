#include "nn/compiled/kernels.h"

#include <math.h>

/* Inlined, as a call to memcpy would cost more than copying a few channels. */
INLINED void copy_pixel(const struct view *out, gsize to_pixel, const struct view *in,
                        gsize from_pixel)
{
    int size = (int)quant_get_element_size(in->quant), bytes = in->channels * size, done = 0;
    guint8 *to = (guint8 *)out->values + to_pixel * out->pitch * size;
    const char *from = in->values + from_pixel * in->pitch * size;
    for (; done + (int)sizeof(f32x8) <= bytes; done += sizeof(f32x8))
        *(f32x8 *)(to + done) = *(const f32x8 *)(from + done);
    for (; done < bytes; done += LANES) {
        u8x8 chunk = vector_at(u8x8, from + done, bytes - done);
        simd_store_partial(to + done, chunk, bytes - done);
    }
}

INLINED void move_pixel(const struct view *out, gsize to_pixel, const struct view *in,
                        gsize from_pixel)
{
    if (in->quant.scale == out->quant.scale)
        copy_pixel(out, to_pixel, in, from_pixel);
    else
        for (int c = 0; c < in->channels; c += LANES)
            view_store(out, to_pixel, c, view_load(in, from_pixel, c));
}

/* From float32 to bytes, in whole vectors. Knowing that, the compiler leaves no branch in a run. */
VECTORIZED static void quantize_pixels(struct view out, struct view in, gsize first, gsize end)
{
    enum { RUN_PIXELS = 32 };
    for (gsize start = first; start < end; start += RUN_PIXELS) {
        for (int c = 0; c < in.channels; c += LANES) {
            if (in.quant.scale || !out.quant.scale || out.channels - c < LANES)
                __builtin_unreachable();
#pragma GCC unroll 4
            for (gsize p = start; p < MIN(start + RUN_PIXELS, end); p++)
                view_store(&out, p, c, view_load(&in, p, c));
        }
    }
}

VECTORIZED void kernel_map(struct view out, struct view in, struct epilogue epilogue,
                           struct row_range rows)
{
    gsize first = (gsize)rows.first * in.width, end = (gsize)rows.end * in.width;
    bool is_copy = !epilogue.scale && !epilogue.activation;
    if (is_copy && !in.quant.scale && out.quant.scale && in.channels % LANES == 0) {
        quantize_pixels(out, in, first, end);
        return;
    }
    if (is_copy) {
        for (gsize p = first; p < end; p++)
            move_pixel(&out, p, &in, p);
        return;
    }
    for (gsize p = first; p < end; p += UNROLL) {
        for (int c = 0; c < in.channels; c += LANES) {
            f32x8 x[UNROLL]; /* past the end, the last pixel is done again */
            FOR_UNROLLED (i)
                x[i] = view_load(&in, MIN(p + i, end - 1), c);
            apply_epilogue(&epilogue, c, x);
            FOR_UNROLLED (i)
                view_store(&out, MIN(p + i, end - 1), c, x[i]);
        }
    }
}

/* Of (x - center) ^ power over the channels of each pixel, for a power of 1 or 2. */
INLINED void compute_central_moments(float moments[UNROLL], const struct view *in,
                                     const gsize pixels[UNROLL], const float centers[UNROLL],
                                     int power)
{
    static const i32x8 lane = {0, 1, 2, 3, 4, 5, 6, 7};
    f32x8 sums[UNROLL] = {0};
    for (int c = 0; c < in->channels; c += LANES) {
        FOR_UNROLLED (i) {
            f32x8 x = view_load(in, pixels[i], c) - centers[i];
            if (c + LANES > in->channels)
                x = f32x8_select(lane < in->channels - c, x, f32x8_splat(0));
            sums[i] += x * (power == 1 ? f32x8_splat(1) : x);
        }
    }
    FOR_UNROLLED (i)
        moments[i] = f32x8_sum_lanes(sums[i]) / (float)in->channels;
}

VECTORIZED void kernel_layer_norm(struct view out, struct view in, float epsilon,
                                  struct epilogue epilogue, struct row_range rows)
{
    gsize end = (gsize)rows.end * in.width;
    for (gsize p = (gsize)rows.first * in.width; p < end; p += UNROLL) {
        gsize pixels[UNROLL];
        float mean[UNROLL], gain[UNROLL];
        FOR_UNROLLED (i)
            pixels[i] = MIN(p + i, end - 1);
        compute_central_moments(mean, &in, pixels, (float[UNROLL]){0}, 1);
        compute_central_moments(gain, &in, pixels, mean, 2);
        FOR_UNROLLED (i)
            gain[i] = 1 / sqrtf(gain[i] + epsilon);
        for (int c = 0; c < in.channels; c += LANES) {
            f32x8 x[UNROLL];
            FOR_UNROLLED (i)
                x[i] = (view_load(&in, pixels[i], c) - mean[i]) * gain[i];
            apply_scale(&epilogue, c, x);
            FOR_UNROLLED (i)
                view_store(&out, pixels[i], c, x[i]);
        }
    }
}

VECTORIZED void kernel_combine(struct view out, struct view a, struct view b,
                               enum operation operation, struct row_range rows)
{
    if (b.height * b.width == 1)
        b.pitch = 0;
    for (gsize p = (gsize)rows.first * a.width; p < (gsize)rows.end * a.width; p++) {
        for (int c = 0; c < a.channels; c += LANES) {
            f32x8 left = view_load(&a, p, c), right = view_load(&b, p, c);
            view_store(&out, p, c, operation == OP_ADD ? left + right : left * right);
        }
    }
}

VECTORIZED void kernel_max_pool(struct view out, struct view in, struct window window,
                                struct row_range rows)
{
    for (int oy = rows.first; oy < rows.end; oy++) {
        int top = oy * window.stride - window.padding, bottom = MIN(top + window.kernel, in.height);
        for (int ox = 0; ox < out.width; ox++) {
            int left = ox * window.stride - window.padding;
            int right = MIN(left + window.kernel, in.width);
            for (int c = 0; c < in.channels; c += LANES) {
                f32x8 best = f32x8_splat(-INFINITY);
                for (int y = MAX(top, 0); y < bottom; y++)
                    for (int x = MAX(left, 0); x < right; x++)
                        best = f32x8_max(view_load(&in, (gsize)y * in.width + x, c), best);
                view_store(&out, (gsize)oy * out.width + ox, c, best);
            }
        }
    }
}

VECTORIZED void kernel_average(struct view out, struct view in, int block_height, int block_width,
                               struct row_range rows)
{
    for (int p = rows.first * out.width; p < rows.end * out.width; p++) {
        gsize corner =
            (gsize)(p / out.width) * block_height * in.width + (gsize)(p % out.width) * block_width;
        for (int c = 0; c < in.channels; c += LANES) {
            f32x8 sum = {0};
            for (gsize y = 0; y < (gsize)block_height; y++)
                for (gsize x = 0; x < (gsize)block_width; x++)
                    sum += view_load(&in, corner + y * in.width + x, c);
            view_store(&out, (gsize)p, c, sum / (float)(block_height * block_width));
        }
    }
}

VECTORIZED void kernel_upsample(struct view out, struct view in, struct row_range rows)
{
    for (gsize y = (gsize)rows.first; y < (gsize)rows.end; y++)
        for (gsize x = 0; x < (gsize)out.width; x++)
            move_pixel(&out, y * out.width + x, &in, y / 2 * in.width + x / 2);
}
