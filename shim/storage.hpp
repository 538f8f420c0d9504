// SIMD loads and stores for the two CPU training types, float32 and bfloat16.
#pragma once

#include "simd.h"

#include <c10/util/BFloat16.h>

using u16x8 = uint16_t __attribute__((vector_size(2 * LANES), aligned(2), may_alias));

INLINED f32x8 load(const float *from)
{
    return *reinterpret_cast<const f32x8 *>(from);
}

INLINED f32x8 load(const c10::BFloat16 *from)
{
    const u32x8 bits = __builtin_convertvector(*reinterpret_cast<const u16x8 *>(from), u32x8);
    return (f32x8)(bits << 16);
}

INLINED void store(float *to, f32x8 values)
{
    *reinterpret_cast<f32x8 *>(to) = values;
}

// Rounds to nearest.
INLINED void store(c10::BFloat16 *to, f32x8 values)
{
    *reinterpret_cast<u16x8 *>(to) = __builtin_convertvector(((u32x8)values + 0x7FFF) >> 16, u16x8);
}
