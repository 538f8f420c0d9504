/*
 * The real photographs that synthetic frames are textured with. One thread fills a library; after
 * that it is constant, and any thread may read it.
 */
#pragma once

#include "train/data/synthesis/canvas.h"
#include "vision/mask.h"

enum { SMOKE_TEXTURE_SIZE = 64 };

/* A real plume, cut out along its mask. Both planes are [SMOKE_TEXTURE_SIZE,SMOKE_TEXTURE_SIZE]. */
struct smoke_texture {
    float opacity[SMOKE_TEXTURE_SIZE * SMOKE_TEXTURE_SIZE];
    float shade[SMOKE_TEXTURE_SIZE * SMOKE_TEXTURE_SIZE]; /* around 1 */
    float source_x; /* of its lowest part, as a fraction of its width */
};

typedef struct texture_library {
    GPtrArray *land, *sky; /* of image */
    GPtrArray *landscapes; /* of image: the whole photo of each `land` */
    GPtrArray *smoke;      /* of struct smoke_texture */
} texture_library;

texture_library *texture_library_new(void);
void texture_library_free(texture_library *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(texture_library, texture_library_free)

/* A photo without smoke or fire. Its lower part is kept if detailed, its upper part if smooth. */
void texture_library_add_clear(texture_library *self, const image *photo);

/* Keeps the pixels that `labels`, of the photo's size, marks `smoke_value`, if they are a plume. */
void texture_library_add_smoke(texture_library *self, const image *photo, const mask *labels,
                               guint8 smoke_value);

/* A photo, mirrored endlessly, at a random scale and offset. */
struct photo_sampler {
    const image *photo;
    float x_offset, y_offset, x_scale, y_scale;
};

/* `photos` is not empty. `squash` is how many times more it is reduced vertically. */
struct photo_sampler photo_sampler_new(const GPtrArray *photos, GRand *random, float scale,
                                       float squash);
struct color photo_sample(const struct photo_sampler *sampler, float x, float y);
