/* Draws objects, whose geometry is in pixels, into a mask. Private to dataset/; no shared state. */
#pragma once

#include "dataset/annotation.h"

/* Fills the object's polygons and runs, or its box if it has neither, clipped to the mask. */
void rasterize_object(mask *m, const struct object *object, guint8 value);
