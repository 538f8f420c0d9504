/*
 * Changes that are not smoke, drawn on a clip of real frames. Little changes in most such clips, so
 * without these a model learns that any change on the ground is a plume. Any thread may call it.
 */
#pragma once

#include "train/data/synthesis/clip.h"

/* `real_clip` has its geometry and its frames. */
void site_distractors_add(clip *real_clip, GRand *random);
