/*
 * Private to synthesis/: a sky with clouds that drift, deform, form and dissolve. A sky is constant
 * once made; it borrows its geometry and the texture library.
 */
#pragma once

#include "train/data/synthesis/geometry.h"
#include "train/data/synthesis/textures.h"

typedef struct sky sky;

sky *sky_new(const struct view_geometry *geometry, const texture_library *textures, GRand *random);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sky, g_free)

/* Draws the sky at `minutes` over the whole canvas, with clouds wherever the sky is visible. */
void sky_draw(const sky *self, float minutes, canvas *output);
