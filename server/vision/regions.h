/* Connected-component labeling. The caller owns the result; any thread may call it. */
#pragma once

#include "vision/mask.h"

/* A struct labeled_box around each connected region of one class, except tiny ones. */
GArray *mask_find_region_boxes(const mask *m);
