#include "vision/box.h"

#include <math.h>

float box_width(struct box box)
{
    return box.x_max - box.x_min;
}

float box_height(struct box box)
{
    return box.y_max - box.y_min;
}

float box_area(struct box box)
{
    return box_width(box) * box_height(box);
}

struct box box_scale(struct box box, float x_factor, float y_factor)
{
    return (struct box){box.x_min * x_factor, box.y_min * y_factor, box.x_max * x_factor,
                        box.y_max * y_factor};
}

struct box box_translate(struct box box, float x, float y)
{
    return (struct box){box.x_min + x, box.y_min + y, box.x_max + x, box.y_max + y};
}

struct region box_to_region(struct box box)
{
    return (struct region){box.x_min, box.y_min, box_width(box), box_height(box)};
}

struct box box_clip(struct box box, struct box bounds)
{
    return (struct box){
        CLAMP(box.x_min, bounds.x_min, bounds.x_max), CLAMP(box.y_min, bounds.y_min, bounds.y_max),
        CLAMP(box.x_max, bounds.x_min, bounds.x_max), CLAMP(box.y_max, bounds.y_min, bounds.y_max)};
}

static float square(float x)
{
    return x * x;
}

float box_ciou(struct box a, struct box b)
{
    float overlap = box_area(box_clip(a, b));
    float iou = overlap / (box_area(a) + box_area(b) - overlap + CIOU_EPSILON);
    float distance = square((a.x_min + a.x_max - b.x_min - b.x_max) / 2) +
                     square((a.y_min + a.y_max - b.y_min - b.y_max) / 2);
    float diagonal = square(MAX(a.x_max, b.x_max) - MIN(a.x_min, b.x_min)) +
                     square(MAX(a.y_max, b.y_max) - MIN(a.y_min, b.y_min)) + CIOU_EPSILON;
    float shape = CIOU_SHAPE_FACTOR * square(atanf(box_width(a) / (box_height(a) + CIOU_EPSILON)) -
                                             atanf(box_width(b) / (box_height(b) + CIOU_EPSILON)));
    return iou - distance / diagonal - shape * shape / (shape - iou + 1 + CIOU_EPSILON);
}

float box_iou(struct box a, struct box b)
{
    float overlap = box_area(box_clip(a, b));
    return overlap / (box_area(a) + box_area(b) - overlap + CIOU_EPSILON);
}

struct box box_union(struct box a, struct box b)
{
    return (struct box){MIN(a.x_min, b.x_min), MIN(a.y_min, b.y_min), MAX(a.x_max, b.x_max),
                        MAX(a.y_max, b.y_max)};
}
