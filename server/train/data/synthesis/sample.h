/*
 * Training samples: a clip, to which smoke may be added, as the inputs that the server would
 * compute from it, with exact labels. Any number of threads may share a clip.
 */
#pragma once

#include "train/data/synthesis/clip.h"

enum { SYNTHETIC_MASK_STRIDE = 4 };

enum synthetic_kind {
    SYNTHETIC_NOTHING,
    SYNTHETIC_SMOKE,
    SYNTHETIC_FIRE, /* at night, only the flames and their glow are visible */
    SYNTHETIC_KIND_COUNT,
};

struct synthetic_sample {
    image *frame;
    enum synthetic_kind kind;
    struct box box; /* in pixels, unless `kind` is SYNTHETIC_NOTHING */
    /* At SYNTHETIC_MASK_STRIDE: MASK_BACKGROUND, 1 for `kind`, or MASK_UNKNOWN where it is faint.
     */
    mask *mask;
};

/*
 * Adds a plume with probability `smoke_fraction`, if one can be made visible. Unless the clip is a
 * still, fills `background_values`,
 * [size/BACKGROUND_STRIDE,size/BACKGROUND_STRIDE,BACKGROUND_CHANNELS]. The caller owns the frame
 * and the mask.
 */
struct synthetic_sample synthesize_sample(const clip *source, float smoke_fraction, GRand *random,
                                          float *background_values);
