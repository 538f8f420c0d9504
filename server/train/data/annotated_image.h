/* An image with its labels, and the changes that move both together. */
#pragma once

#include "vision/box.h"
#include "vision/mask.h"

/* It owns nothing, unless annotated_image_new() or annotated_image_swap_diagonals() made it. */
struct annotated_image {
    image *image;
    mask *mask;    /* the size of the image; NULL if unknown */
    GArray *boxes; /* of struct labeled_box, in the image's pixels; NULL if unknown */
};

/* Filled with padding gray, with empty labels. */
struct annotated_image annotated_image_new(int width, int height, bool with_boxes, bool with_mask);
void annotated_image_clear(struct annotated_image *annotated);

/* Stretches `source` over `target`, drawing only within `bounds`, which are whole pixels. */
void annotated_image_paste(struct annotated_image *canvas, const struct annotated_image *source,
                           struct box target, struct box bounds);

void annotated_image_flip(struct annotated_image *annotated, bool left_right, bool top_bottom);

/* Cuts the image at (x, y) and exchanges the diagonally opposite parts, splitting any box there. */
struct annotated_image annotated_image_swap_diagonals(const struct annotated_image *source, int x,
                                                      int y);

/* Adds `hue`, in turns, and multiplies saturation and value. */
void annotated_image_shift_colors(struct annotated_image *annotated, float hue, float saturation,
                                  float value);
void annotated_image_to_grayscale(struct annotated_image *annotated);
