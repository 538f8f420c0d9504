/*
 * Private to synthesis/: fractal noise, from which terrain, clouds and turbulence are made. The
 * tables are constant after their first use, so any thread may sample them.
 */
#pragma once

#include "train/data/random.h"

enum { NOISE_TABLE_SIZE = 256, NOISE_WAVELENGTH = 64, WHITE_NOISE_RUN = 4096 };

/* An endless function of (x, y) with mean 0 and variance 1. */
struct noise_field {
    const float *table; /* [NOISE_TABLE_SIZE,NOISE_TABLE_SIZE], which tiles */
    float x_offset, y_offset, x_scale, y_scale;
};

/* The wavelengths are those of its largest features, in the caller's unit of x and y. */
struct noise_field noise_field_new(GRand *random, float x_wavelength, float y_wavelength);

static inline float noise_sample(const struct noise_field *field, float x, float y)
{
    enum { MASK = NOISE_TABLE_SIZE - 1 };
    x = field->x_offset + x * field->x_scale;
    y = field->y_offset + y * field->y_scale;
    /* The offsets keep most coordinates positive; rounding toward zero would fold the others. */
    int column = (int)x - (x < 0), row = (int)y - (y < 0);
    float right = x - (float)column, down = y - (float)row;
    int upper = (row & MASK) * NOISE_TABLE_SIZE, lower = ((row + 1) & MASK) * NOISE_TABLE_SIZE;
    int first = column & MASK, second = (column + 1) & MASK;
    const float *table = field->table;
    float top = table[upper + first] + right * (table[upper + second] - table[upper + first]);
    float bottom = table[lower + first] + right * (table[lower + second] - table[lower + first]);
    return top + down * (bottom - top);
}

/* output[i] is the field at (x + i * x_step, y). */
void noise_fill_row(const struct noise_field *field, float x, float x_step, float y, float *output,
                    int count);

/* WHITE_NOISE_RUN independent values with variance 1, from a random position in a table. */
const float *noise_get_white(GRand *random);
