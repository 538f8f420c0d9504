#pragma once

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

static inline float *random_floats(GRand *random, gsize count, double low, double high)
{
    float *values = g_new(float, count);
    for (gsize i = 0; i < count; i++)
        values[i] = (float)g_rand_double_range(random, low, high);
    return values;
}

/* Within `tolerance` times the largest expected value, which must not be zero. */
static inline void assert_all_close(const float *actual, const float *expected, gsize count,
                                    float tolerance)
{
    float largest = 0;
    for (gsize i = 0; i < count; i++)
        largest = MAX(largest, fabsf(expected[i]));
    assert_true(largest > 0);
    for (gsize i = 0; i < count; i++)
        if (!(fabsf(actual[i] - expected[i]) <= tolerance * largest))
            fail_msg("value %zu of %zu is %g, not %g", i, count, actual[i], expected[i]);
}
