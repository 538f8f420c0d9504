/* Draws annotations in place on the caller's image. Strokes and text scale with its size. */
#pragma once

#include "vision/mask.h"

/* Each class has a color, by its index. */
void draw_mask(image *canvas, const mask *m);
void draw_box(image *canvas, struct region box, int class, const char *caption);

/* Blends in a grayscale image of any size, from blue for black to red for white. */
void draw_heatmap(image *canvas, const image *heatmap);
