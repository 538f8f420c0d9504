/* Merges the detections of overlapping tiles into one list of objects. Stateless. */
#pragma once

#include "vision/nms.h"

struct tile_detection {
    struct detection detection; /* in the frame's pixels */
    struct box view;            /* the tile that it was detected in, or the whole frame */
};

/* Returns struct detections, best first. `candidates` is reordered. */
GArray *tile_merge_detections(GArray *candidates, struct box frame);
