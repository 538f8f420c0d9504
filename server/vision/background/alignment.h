/*
 * How a frame lies against its view's background: a translation for shake, and a tone curve for
 * exposure and white balance. Both estimates ignore the parts that changed, such as clouds and
 * smoke. The functions keep no state, so any thread may call them.
 */
#pragma once

#include <stdbool.h>

struct background;

enum { EXPOSURE_KNOT_COUNT = 9 };

/* All zero means no shake and no change in exposure. */
struct alignment {
    /* The background's pixel (x, y) is at (x + shift_x, y + shift_y) in the frame. */
    float shift_x, shift_y;
    /* By channel: what the frame adds to background levels 0, 32, ..., 256. */
    float exposure[3][EXPOSURE_KNOT_COUNT];
};

/* `pixels` is [H,W,3] at the background's size, not shifted. False if it shows another view. */
bool alignment_estimate_shift(struct alignment *alignment, const struct background *reference,
                              const float *pixels);

/* `frame` is [H,W,3] at the background's size, already shifted. */
void alignment_estimate_exposure(struct alignment *alignment, const struct background *reference,
                                 const float *frame);

/* By channel: what the frame adds to each integer background level. */
void alignment_tabulate_exposure(const struct alignment *alignment, float offsets[3][256]);
