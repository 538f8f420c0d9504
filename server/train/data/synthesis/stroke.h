/*
 * Private to synthesis/: the one primitive that masts, foliage, vehicles, lights, flames and lens
 * artifacts are drawn with. It is a thick line segment that can move, sway, flicker and vanish.
 */
#pragma once

#include "train/data/synthesis/canvas.h"

/* Lengths are in pixels, and times in minutes from a clip's last frame. */
struct stroke {
    float x, y, x_length, y_length;
    float radius, softness; /* `softness` is the width of its edge, beyond one pixel */
    struct color color;
    float opacity;
    bool is_additive; /* it adds light rather than covering */
    bool is_lighting; /* it multiplies what is under it by `color`, as sun and shade do */
    bool is_square;   /* the segment is horizontal, with square ends */

    float x_velocity, y_velocity;
    float sway;    /* the deviation of its position from frame to frame */
    float flicker; /* the deviation of the logarithm of its brightness from frame to frame */
    float hidden_before, hidden_after; /* 0 for no such limit */
    float dropout;                     /* the probability that any one frame lacks it */
};

/* Draws an array of struct stroke in order. `random` decides this frame's sway and flicker. */
void strokes_draw(const GArray *strokes, float minutes, GRand *random, canvas *output);
