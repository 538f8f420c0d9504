/*
 * The pipeline's step for a camera model: compares a frame with its view's background, detects in
 * the difference, and then updates the background. The caller serializes access to a view.
 */
#pragma once

#include "cameras/view.h"
#include "models/detect.h"

/* One frame against its view. */
typedef struct frame_change {
    struct box letterbox_rect; /* the frame at the model's scale */
    /* NULL if the view has no background, or the frame does not fit the one that it has. */
    background_difference *difference;
    detection_result *detection; /* NULL unless the background was ready as well */
} frame_change;

void frame_change_free(frame_change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(frame_change, frame_change_free)

/*
 * Reports detections down to `min_score`, which is at most the model's own. It does not modify `v`,
 * which is NULL for a frame that starts a new view.
 */
frame_change *change_detect(const model *m, const view *v, const image *pixels, gint64 time,
                            float min_score, GError **error);

/* Blends the frame into the view's background; or starts one, if the old one no longer fits. */
void change_update_background(const model *m, view *v, const frame_change *change,
                              const image *pixels, gint64 time);
