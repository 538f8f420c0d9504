/*
 * Runs one camera's recorded frames through the frame pipeline, and scores its alerts against
 * labelled smoke. One thread uses a replay at a time.
 */
#pragma once

#include "cameras/camera.h"

typedef struct replay replay;

/* The curve ends at the `max_sensitivity` of `detector`. */
replay *replay_new(camera_config *config, struct frame_detector detector);
void replay_free(replay *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(replay, replay_free)

/* In order of time. `ground_truth` is an array of struct box, in fractions of the frame. */
bool replay_add_frame(replay *r, GBytes *file, gint64 time, const GArray *ground_truth,
                      GError **error);

/* Scores `alerts`, and `single_frames`, as if each detection were an alert. */
json_t *replay_create_report(const replay *r);

/* `replays` is an array of at least one replay. The `curve` scores a range of thresholds. */
json_t *replay_create_summary(const GPtrArray *replays);
