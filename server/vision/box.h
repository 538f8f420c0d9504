/* Axis-aligned boxes and their overlap. Pure functions on values, for any thread. */
#pragma once

#include "vision/image.h"

struct box {
    float x_min, y_min, x_max, y_max;
};

struct labeled_box {
    struct box box;
    int class;
    bool crowd; /* COCO's iscrowd: trained on like any box, but ignored in metrics */
};

float box_width(struct box box);
float box_height(struct box box);
float box_area(struct box box);
struct box box_scale(struct box box, float x_factor, float y_factor);
struct box box_translate(struct box box, float x, float y);

struct region box_to_region(struct box box);

/* The part of `box` inside `bounds`; it has no area if there is none. */
struct box box_clip(struct box box, struct box bounds);
/* The smallest box around both. */
struct box box_union(struct box a, struct box b);

float box_iou(struct box a, struct box b);

/* Complete IoU (Zheng et al., 2020): IoU, less penalties for distance and aspect ratio. */
float box_ciou(struct box a, struct box b);

#define CIOU_EPSILON 1e-7F
#define CIOU_SHAPE_FACTOR (4 / (float)(G_PI * G_PI))
