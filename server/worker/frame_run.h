/*
 * A run of one view's consecutive clear frames, and its pass through the cameras' frame pipeline
 * with a background that starts empty. Threads may scan different runs at the same time.
 */
#pragma once

#include "cameras/config.h"
#include "cameras/model_pair.h"
#include "train/adaptation/operating_point.h"
#include "train/adaptation/site_clips.h"

struct run_frame {
    gint64 time; /* of capture, in milliseconds */
    char *hash;
};

typedef struct frame_run {
    camera_config *config;
    char *view_name;
    GArray *frames; /* of struct run_frame, oldest first */
} frame_run;

/* Takes a reference to `config`. */
frame_run *frame_run_new(camera_config *config, const char *view_name);
void frame_run_add_frame(frame_run *run, gint64 time, const char *hash);
void frame_run_free(frame_run *run);

/*
 * Returns the run's frames, as struct scanned_frame, and sets `score`. Both are of the camera model
 * of `models` alone, outside the camera's ignore zones.
 */
GArray *frame_run_scan(const frame_run *run, const model_pair *models, struct file_reader files,
                       struct run_score *score, GError **error);
