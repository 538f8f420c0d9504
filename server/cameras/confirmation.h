/*
 * Private to the tracker: decides whether an observation persists for long enough to be an alert.
 * It has no state.
 */
#pragma once

#include "cameras/config.h"
#include "cameras/observation.h"

/* An interval between frames is a gap only if it exceeds the usual one by this factor. */
#define GAP_FACTOR 2.5

struct confirmation {
    const camera_config *config;
    const GPtrArray *frames; /* of frame_record: one scene's tracked frames, by capture time */
    int frame_index;         /* of the frame that has just arrived */
    /* Whether no alert accounts for an observation of that scene. */
    bool (*is_unmatched)(const void *context, const struct observation *observation);
    const void *context;
};

/* These return the confirming observations by capture time, in a new array; or NULL. */

/* `confirm_frames` of `window_frames` have an observation at the position of `observation`. */
GArray *confirm_at_position(const struct confirmation *confirmation,
                            const struct observation *observation);

/* `confirm_frames` consecutive frames have an observation anywhere, while the view changes. */
GArray *confirm_while_moving(const struct confirmation *confirmation,
                             const struct observation *observation);
