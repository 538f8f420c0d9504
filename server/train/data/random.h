/*
 * Draws from the distributions that augmentation and synthesis use. A GRand is one thread's.
 * MIN, MAX and CLAMP evaluate an argument twice, so a draw inside one would escape its bound.
 */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>

static inline float random_uniform(GRand *random, float low, float high)
{
    return low + (high - low) * (float)g_rand_double(random);
}

/* Each factor of ten between the positive bounds is equally likely. */
static inline float random_log_uniform(GRand *random, float low, float high)
{
    return expf(random_uniform(random, logf(low), logf(high)));
}

/* Box and Muller's transform. */
static inline float random_normal(GRand *random, float deviation)
{
    float radius = sqrtf(-2 * logf(random_uniform(random, 1e-6F, 1)));
    return deviation * radius * cosf(random_uniform(random, 0, 2 * (float)G_PI));
}

static inline bool random_chance(GRand *random, float probability)
{
    return g_rand_double(random) < probability;
}

/* -1 or 1. */
static inline float random_sign(GRand *random)
{
    return random_chance(random, 0.5F) ? -1 : 1;
}

/* From 0 to count - 1. */
static inline int random_index(GRand *random, int count)
{
    return g_rand_int_range(random, 0, count);
}
