/* Private to store/: what cameras.c, frames.c and alerts.c share within a transaction. */
#pragma once

#include "store/cameras.h"
#include "store/shared.h"

bool has_space_for_frame(db *d, GBytes *file);
void frame_insert(db *d, gint64 camera_id, const struct frame_update *frame);

/* `updates` is an array of struct alert_update, or NULL. */
void alerts_apply_updates(db *d, gint64 camera_id, const GArray *updates);
json_t *alerts_list_open(db *d, const char *camera);

/* Keeps the frame for the adapt job, if the camera's sample needs it. */
void clear_frames_sample(db *d, gint64 camera_id, const struct frame_update *frame);
void clear_frames_delete(db *d, gint64 camera_id);
