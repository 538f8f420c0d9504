/* Turns a sample's annotations into boxes and a mask, once its size is known. Private to dataset/.
 */
#pragma once

#include "dataset/annotation.h"

/*
 * Sets the sample's boxes, or rejects it. Returns the mask of its polygons and run lengths, if it
 * has any and has no mask file; the caller owns that.
 */
mask *resolve_objects(import_state *state, struct pending_sample *pending);
