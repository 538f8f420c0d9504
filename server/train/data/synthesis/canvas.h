/*
 * Private to synthesis/: a square image in planar floats, where 1 is white and brighter values are
 * allowed. A canvas belongs to the thread that made it.
 */
#pragma once

#include "train/data/random.h"
#include "vision/image.h"

struct color {
    float channels[3];
};

typedef struct canvas {
    int size;
    float *planes[3]; /* each [size,size], in one allocation */
} canvas;

/* The values are left unset. */
canvas *canvas_new(int size);
canvas *canvas_copy(const canvas *source);
/* `source` is square. */
canvas *canvas_from_image(const image *source);
void canvas_free(canvas *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(canvas, canvas_free)

/* `warmth` above 0 is toward orange and below 0 toward blue; about 0.1 is plainly visible. */
struct color color_from_warmth(float level, float warmth);
struct color color_multiply(struct color a, struct color b);
/* Multiplies each channel by its own random factor. */
struct color color_perturb(struct color color, GRand *random, float deviation);

static inline float clamp_unit(float value)
{
    return CLAMP(value, 0.0F, 1.0F);
}

static inline float interpolate_linear(float from, float to, float fraction)
{
    return from + fraction * (to - from);
}

/* 0 up to 0, 1 from 1, and smooth between. */
static inline float smooth_step(float value)
{
    value = clamp_unit(value);
    return value * value * (3 - 2 * value);
}
