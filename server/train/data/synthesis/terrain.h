/*
 * Private to synthesis/: hills seen from a tower, under haze, moving cloud shadows, a moving sun
 * and fog. A terrain is constant once made; it borrows its geometry.
 */
#pragma once

#include "train/data/synthesis/geometry.h"
#include "train/data/synthesis/textures.h"

typedef struct terrain terrain;

/* Fills in the geometry's `distance` and `skyline`, which the caller has allocated. */
terrain *terrain_new(struct view_geometry *geometry, const texture_library *textures,
                     GRand *random);
void terrain_free(terrain *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(terrain, terrain_free)

/* Draws the ground pixels as they are at `minutes`, which is 0 for a clip's last frame. */
void terrain_draw(const terrain *self, float minutes, canvas *output);
