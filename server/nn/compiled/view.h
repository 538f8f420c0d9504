/* A borrowed feature map in the arena, in float32 or uint8, and vector loads and stores for it. */
#pragma once

#include "simd.h"

#include <glib.h>

/* Channel c's byte q stands for (q - zero_point) * scale[c]. Without `scale`, values are float32.
 */
struct quant_params {
    const float *scale, *inverse; /* padded by LANES values */
    int zero_point;
};

/* [H,W,C], with `pitch` values from one pixel to the next. */
struct view {
    char *values;
    int height, width, channels, pitch;
    struct quant_params quant;
};

struct convolution_views {
    struct view in, out, residual;
};

INLINED gsize quant_get_element_size(struct quant_params quant)
{
    return quant.scale ? 1 : sizeof(float);
}

INLINED struct quant_params quant_offset_channels(struct quant_params quant, int channel)
{
    return quant.scale ? (struct quant_params){quant.scale + channel, quant.inverse + channel,
                                               quant.zero_point}
                       : quant;
}

/* A whole vector, of which the first `count` values are used. Another thread may be writing the
 * rest, so for ThreadSanitizer only those that matter are read. */
#ifdef __SANITIZE_THREAD__
#define vector_at(type, from, count)                                                               \
    ({                                                                                             \
        type used = {0};                                                                           \
        memcpy(&used, from, MIN(count, LANES) * sizeof used[0]);                                   \
        used;                                                                                      \
    })
#else
#define vector_at(type, from, count) (*(const type *)(from))
#endif

/* Channels from `c` of a pixel, which counts across rows. Lanes past the last channel are
 * undefined. */
INLINED f32x8 view_load(const struct view *view, gsize pixel, int c)
{
    gsize at = pixel * view->pitch + c;
    if (!view->quant.scale)
        return vector_at(f32x8, (const float *)view->values + at, view->channels - c);
    i32x8 quantized =
        __builtin_convertvector(vector_at(u8x8, view->values + at, view->channels - c), i32x8);
    return __builtin_convertvector(quantized - view->quant.zero_point, f32x8) *
           *(const f32x8 *)(view->quant.scale + c);
}

INLINED void view_store(const struct view *view, gsize pixel, int c, f32x8 values)
{
    gsize at = pixel * view->pitch + c;
    if (!view->quant.scale) {
        simd_store_partial((float *)view->values + at, values, view->channels - c);
        return;
    }
    /* Floats this close to ROUNDING_BIAS are consecutive integers, as are their bit patterns. */
    f32x8 biased = values * *(const f32x8 *)(view->quant.inverse + c) +
                   (ROUNDING_BIAS + (float)view->quant.zero_point);
    u8x8 bytes = i32x8_truncate_to_bytes(
        i32x8_clamp((i32x8)biased, ROUNDING_BIAS_BITS, ROUNDING_BIAS_BITS + G_MAXUINT8));
    simd_store_partial((guint8 *)view->values + at, bytes, view->channels - c);
}
