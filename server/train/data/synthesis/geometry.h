/*
 * Private to synthesis/: what is constant over a clip and decides where a plume can be, what hides
 * it and what color it has. Rendered clips know it exactly; real ones estimate it.
 */
#pragma once

#include "train/data/synthesis/canvas.h"

/* The distance of sky pixels, in meters. */
static const float SKY_DISTANCE = 1e6F;

struct view_geometry {
    int size;
    float focal_length; /* in pixels */
    float horizon;      /* the row of a level ray; it may be outside the image */
    float *distance;    /* [size,size] meters */
    int *skyline;       /* [size]: each column's first row of ground; `size` if it has none */

    float visibility;      /* meters at which haze leaves 1/e of the contrast */
    struct color airlight; /* of the sky at the horizon */
    struct color haze;     /* what the most distant ground fades to */
    bool is_night;
};

/* The fraction of an object's own light that arrives from `distance` meters. */
static inline float get_transmission(const struct view_geometry *geometry, float distance)
{
    float ratio = sqrtf(distance / geometry->visibility);
    return expf(-ratio * sqrtf(ratio));
}
