/*
 * A float32 3x3 convolution by Winograd's F(4x4, 3x3) (Lavin and Gray, 2016), which needs a quarter
 * of the multiplications. Its rounding error is about 1e-5 of the largest output.
 */
#pragma once

#include "nn/compiled/direct_convolution.h"

enum { WINOGRAD_INPUT_SIDE = 6, WINOGRAD_POINTS = WINOGRAD_INPUT_SIDE * WINOGRAD_INPUT_SIDE };

struct winograd_weights {
    struct float_matrix matrices[WINOGRAD_POINTS];
};

/* Whether it applies, and is faster than the plain algorithm. */
bool winograd_supports_node(const struct node *node);

/* conv_weights: `shape`, [O,I,3,3] */
void winograd_weights_init(struct winograd_weights *self, const float *conv_weights,
                           struct shape shape);
void winograd_weights_clear(struct winograd_weights *self);

gsize winograd_get_scratch_bytes(const struct winograd_weights *self);
void winograd_run(const struct winograd_weights *self, struct convolution_views views,
                  struct epilogue epilogue, struct work_part part, void *scratch);
