/* Private to synthesis/: the shape of the ground, as a height field projected into the image. */
#pragma once

#include "train/data/synthesis/geometry.h"
#include "train/data/synthesis/noise.h"

/* Lengths are in meters. The camera is at height 0 and looks along z. */
struct relief {
    struct noise_field hills, gullies;
    float amplitude, camera_height;
    float center_column; /* where the optical axis is; it may be outside the image */

    /* The hill that the tower stands on. */
    float tower_height, hill_slope, hill_radius;
    struct noise_field hill_outline;
};

struct relief relief_new(GRand *random);

/* Fills in the geometry's `distance` and `skyline`. */
void relief_project(const struct relief *self, struct view_geometry *geometry);

/* About -1 to 1: how far the ground at (x, z) faces the direction (`toward_x`, `toward_z`). */
float relief_get_slope(const struct relief *self, float x, float z, float toward_x, float toward_z);
