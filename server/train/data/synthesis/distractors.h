/*
 * Private to synthesis/: what changes in front of a landscape and is not smoke. Each function
 * appends random struct strokes to an array.
 */
#pragma once

#include "train/data/synthesis/geometry.h"
#include "train/data/synthesis/stroke.h"

/* Masts, wires and trees, which stay in position and sway. */
void distractors_add_structures(GArray *strokes, const struct view_geometry *geometry,
                                GRand *random);

/* Vehicles, people, glints, birds and, at night, lamps and headlights. */
void distractors_add_objects(GArray *strokes, const struct view_geometry *geometry, GRand *random);

/* Glare, flare, dirt, droplets, insects and a text overlay. */
void distractors_add_lens_artifacts(GArray *strokes, const struct view_geometry *geometry,
                                    GRand *random);
