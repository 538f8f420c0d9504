/* Vectors for the hot loops of both the shim and the server, in the compiler's portable form. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Compiles a hot loop once for each x86-64 level; the loader picks the best that the CPU runs. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

/* For what a VECTORIZED function calls, which would otherwise be compiled for the lowest level. */
#define INLINED static inline __attribute__((always_inline))

enum { LANES = 8 };
typedef float f32x8 __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t i32x8 __attribute__((vector_size(4 * LANES)));
typedef uint32_t u32x8 __attribute__((vector_size(4 * LANES)));
typedef uint8_t u8x8 __attribute__((vector_size(LANES), aligned(1), may_alias));

INLINED int round_up_to_multiple(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Each lane's low byte. Shuffling within the halves first avoids a slow shuffle across them. */
INLINED u8x8 i32x8_truncate_to_bytes(i32x8 x)
{
    typedef uint8_t u8x32 __attribute__((vector_size(4 * LANES)));
    i32x8 halves = (i32x8)__builtin_shufflevector((u8x32)x, (u8x32)x, 0, 4, 8, 12, 0, 4, 8, 12, 0,
                                                  4, 8, 12, 0, 4, 8, 12, 16, 20, 24, 28, 16, 20, 24,
                                                  28, 16, 20, 24, 28, 16, 20, 24, 28);
    typedef int32_t i32x4 __attribute__((vector_size(2 * LANES)));
    i32x4 low = __builtin_shufflevector(halves, halves, 0, 1, 2, 3);
    i32x4 high = __builtin_shufflevector(halves, halves, 4, 5, 6, 7);
    i32x4 merged = __builtin_shufflevector(low, high, 0, 4, 1, 5);
    return (u8x8)__builtin_shufflevector(merged, merged, 0, 1);
}

INLINED f32x8 f32x8_splat(float value)
{
    f32x8 vector = {value, value, value, value, value, value, value, value};
    return vector;
}

/* Stores the first `count` lanes. Constant sizes are inlined; others would be calls. */
#define simd_store_partial(to, vector, count)                                                      \
    do {                                                                                           \
        if ((count) >= LANES)                                                                      \
            memcpy(to, &(vector), sizeof(vector));                                                 \
        else if ((count) == LANES / 2)                                                             \
            memcpy(to, &(vector), sizeof(vector) / 2);                                             \
        else                                                                                       \
            for (int lane = 0; lane < LANES - 1; lane++)                                           \
                if (lane < (count))                                                                \
                    (to)[lane] = (vector)[lane];                                                   \
    } while (0)

INLINED f32x8 f32x8_select(i32x8 condition, f32x8 if_true, f32x8 if_false)
{
    return (f32x8)((condition & (i32x8)if_true) | (~condition & (i32x8)if_false));
}

/*
 * Propagates a NaN in `x`, so that it is detected at the outputs. GCC vectorizes this loop to one
 * instruction, unless it has unrolled it first; f32x8_select() takes two.
 */
INLINED f32x8 f32x8_max(f32x8 x, f32x8 low)
{
    f32x8 result;
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES; lane++)
        result[lane] = x[lane] < low[lane] ? low[lane] : x[lane];
    return result;
}

INLINED f32x8 f32x8_min(f32x8 x, f32x8 high)
{
    f32x8 result;
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES; lane++)
        result[lane] = high[lane] < x[lane] ? high[lane] : x[lane];
    return result;
}

INLINED f32x8 f32x8_clamp(f32x8 x, float low, float high)
{
    return f32x8_min(f32x8_max(x, f32x8_splat(low)), f32x8_splat(high));
}

INLINED i32x8 i32x8_clamp(i32x8 x, int32_t low, int32_t high)
{
    i32x8 result;
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES; lane++) {
        int32_t raised = x[lane] < low ? low : x[lane];
        result[lane] = raised > high ? high : raised;
    }
    return result;
}

INLINED float f32x8_sum_lanes(f32x8 x)
{
    x += __builtin_shufflevector(x, x, 4, 5, 6, 7, 4, 5, 6, 7);
    x += __builtin_shufflevector(x, x, 2, 3, 2, 3, 6, 7, 6, 7);
    return x[0] + x[1];
}

/* 1.5 * 2^23. Adding it rounds a small float to an integer, held in the low mantissa bits. */
#define ROUNDING_BIAS 12582912.0F
enum { ROUNDING_BIAS_BITS = 0x4B400000 };

/* A sigmoid is one long dependency chain; interleaving UNROLL of them fills the pipeline. */
enum { UNROLL = 4 };
#define FOR_UNROLLED(i) _Pragma("GCC unroll 4") for (int i = 0; i < UNROLL; i++)

/* The absolute error is below 4e-6. */
INLINED void f32x8_sigmoid_unrolled(f32x8 out[UNROLL], const f32x8 x[UNROLL])
{
    /* e^-x = 2^exponent * 2^fraction, |fraction| <= 1/2; the polynomial fits 2^fraction. */
    f32x8 fraction[UNROLL], exponent[UNROLL];
    FOR_UNROLLED (i)
        fraction[i] = f32x8_clamp(x[i] * -1.44269504F, -60, 60);
    FOR_UNROLLED (i)
        exponent[i] = fraction[i] + (ROUNDING_BIAS + 127);
    FOR_UNROLLED (i)
        fraction[i] -= exponent[i] - (ROUNDING_BIAS + 127);
    FOR_UNROLLED (i)
        out[i] = (1 + fraction[i] * 0.693122F) +
                 fraction[i] * fraction[i] *
                     (0.2402372F + fraction[i] * (0.0559169F + fraction[i] * 0.0096004F));
    FOR_UNROLLED (i)
        out[i] = 1 / (1 + out[i] * (f32x8)((u32x8)exponent[i] << 23));
}

/* The normal distribution is the sigmoid of an odd polynomial, to within 2e-6. */
static const float NORMAL_TERMS[] = {1.5957414F, 0.072778822F, -0.00017187355F, -7.4179899e-05F,
                                     2.8988261e-06F};

INLINED void f32x8_normal_cdf_unrolled(f32x8 out[UNROLL], const f32x8 x[UNROLL])
{
    const float *k = NORMAL_TERMS;
    FOR_UNROLLED (i) {
        f32x8 clamped = f32x8_clamp(x[i], -6, 6), square = clamped * clamped;
        out[i] =
            clamped * (k[0] + square * (k[1] + square * (k[2] + square * (k[3] + square * k[4]))));
    }
    f32x8_sigmoid_unrolled(out, out);
}

/* The derivative of that approximation, given its value `cdf`. */
INLINED f32x8 f32x8_normal_pdf(f32x8 x, f32x8 cdf)
{
    const float *k = NORMAL_TERMS;
    f32x8 square = f32x8_min(x * x, f32x8_splat(36));
    return cdf * (1 - cdf) *
           (k[0] +
            square * (3 * k[1] + square * (5 * k[2] + square * (7 * k[3] + square * (9 * k[4])))));
}
