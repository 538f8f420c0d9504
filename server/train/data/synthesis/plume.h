/*
 * Private to synthesis/: a smoke plume that rises from a fixed source and grows. It is a train of
 * puffs or a real plume's texture, torn by turbulence, dimmed by haze and hidden by nearer ground.
 * A plume is constant while it is drawn; it borrows its geometry and the texture library.
 */
#pragma once

#include "train/data/synthesis/geometry.h"
#include "train/data/synthesis/noise.h"
#include "train/data/synthesis/stroke.h"
#include "train/data/synthesis/textures.h"

enum { PUFF_COUNT = 96 };

/* Offsets are in units of the puff's radius. */
struct puff {
    float x_scatter, y_scatter;
    float x_wander, y_wander; /* the wind's deviation when it was emitted, in plume lengths */
    float source_offset;      /* along a line of fire, in plume lengths */
    float size, density, shade;
};

/* Lengths are in pixels, as they are at the clip's last frame. Times are in minutes. */
struct plume {
    const struct view_geometry *geometry;
    float x, y, distance; /* of the source; `distance` in meters */
    float age, length;
    float x_velocity; /* of the source: 0 for smoke, and a drift for a cloud */

    /* A puff's path and radius, in plume lengths, by the fraction of `age` since its emission. */
    float drift, drift_exponent, rise, rise_exponent;
    float source_radius, spread, flatness, dilution;
    struct puff puffs[PUFF_COUNT];
    const struct smoke_texture *texture; /* if set, drawn instead of the puffs */

    float optical_depth, edge_hardness, shading;
    float warp, raggedness;
    struct noise_field turbulence[3];
    struct color color, extinction;
    float glow; /* night only: the distance over which the fire's light fades, in plume lengths */
};

/* Each returns false if the view has no position for one. `scale` multiplies its usual length. */
bool plume_choose_smoke(struct plume *self, const struct view_geometry *geometry,
                        const texture_library *textures, float scale, GRand *random);
/* The same shapes, but drifting in the sky, well clear of the ground: a cloud. */
bool plume_choose_cloud(struct plume *self, const struct view_geometry *geometry,
                        const texture_library *textures, GRand *random);

/* Appends struct strokes for flickering flames at the source. */
void plume_add_flames(const struct plume *self, GRand *random, GArray *strokes);

/* Draws it as it is at `minutes`, which is 0 for the last frame and negative before. */
void plume_draw(const struct plume *self, float minutes, canvas *output);
