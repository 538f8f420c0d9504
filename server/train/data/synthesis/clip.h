/*
 * A clip is a square of one smoke-free view over time: a background that has seen the earlier
 * frames, and the last few frames, still without the camera's effects so that smoke can be added.
 * It is rendered, or cut from a camera's real frames. A clip is constant once made, and borrows the
 * texture library. A still, for single-image models, is a clip with only its last frame.
 */
#pragma once

#include "train/data/synthesis/geometry.h"
#include "train/data/synthesis/sensor.h"
#include "train/data/synthesis/textures.h"
#include "vision/background/background.h"

enum { CLIP_FRAME_COUNT = 3, LAST_FRAME = CLIP_FRAME_COUNT - 1 };

struct clip_frame {
    canvas *scene;
    float minutes; /* 0 for the last frame, negative before it */
    gint64 time;   /* the capture time that the background is updated with, in milliseconds */
    struct alignment alignment;
};

typedef struct clip {
    const texture_library *textures;
    struct view_geometry geometry;
    background *history;                        /* NULL in a still */
    struct clip_frame frames[CLIP_FRAME_COUNT]; /* oldest first */
    GArray *foreground;                         /* of struct stroke: drawn over any smoke */
    struct sensor sensor;
} clip;

static inline bool clip_is_still(const clip *self)
{
    return self->history == NULL;
}

/* Its frames have no scenes, and its geometry arrays are unset. It takes ownership of `history`. */
clip *clip_new(const texture_library *textures, int size, background *history);
void clip_free(clip *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(clip, clip_free)

/* A random landscape. `textures` has at least one land photo. */
clip *clip_render(const texture_library *textures, int size, GRand *random);

/* The same as a still. */
clip *clip_render_still(const texture_library *textures, int size, GRand *random);

/* A still that is part of one of the library's photos, with haze added. */
clip *clip_crop_photo(const texture_library *textures, int size, GRand *random);

/* Draws the foreground over `scene` and gives the camera's image of it. */
image *clip_capture(const clip *self, canvas *scene, float minutes, GRand *random);
