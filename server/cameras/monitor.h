/*
 * The server's cameras. It holds each one's state in memory behind a per-camera lock, runs its
 * frames on the inference queue, and saves every change. Any thread may call these functions.
 *
 * A camera's lock is held from before its frame is queued until the result is saved, and is taken
 * before the store's write lock. If a save fails, the state is reloaded from the store.
 */
#pragma once

#include "cameras/camera.h"
#include "inference/model_cache.h"
#include "inference/queue.h"

typedef struct camera_monitor camera_monitor;

/* Borrows its arguments, and lasts as long as the process. */
camera_monitor *monitor_new(struct store *store, struct model_cache *models,
                            struct inference_queue *queue);

/* These take the API's CameraSettings, and return its Camera. */
json_t *monitor_put_camera(camera_monitor *monitor, const char *name, const json_t *json,
                           bool *is_new, GError **error);
json_t *monitor_patch_camera(camera_monitor *monitor, const char *name, const json_t *patch,
                             GError **error);

/* Its open alerts are closed, and all of its alerts are kept. */
bool monitor_delete_camera(camera_monitor *monitor, const char *name, GError **error);

/* Returns a new reference. */
camera_config *monitor_get_config(camera_monitor *monitor, const char *name, GError **error);

/*
 * Sets the frame's `received_at`. Returns the API's Detections, with the camera's open `alerts`.
 * `error` is required.
 */
json_t *monitor_submit_frame(camera_monitor *monitor, const char *name, struct frame frame,
                             struct timing *timing, GError **error);

/* The latest frame of the camera, or of its view `view_name`. Sets *time to its capture time. */
GBytes *monitor_get_snapshot(camera_monitor *monitor, const char *name, const char *view_name,
                             gint64 *time, GError **error);

/* These return the API's Alert. `request` is its Verdict, or NULL to withdraw the verdict. */
json_t *monitor_close_alert(camera_monitor *monitor, gint64 id, GError **error);
json_t *monitor_judge_alert(camera_monitor *monitor, gint64 id, const json_t *request,
                            GError **error);

/* A frame could not be fetched, even with retries. */
void monitor_report_unreachable(camera_monitor *monitor, const char *name, const char *reason);

/* Marks the cameras that have sent nothing for their `silent_seconds`. Call it periodically. */
void monitor_check_silence(camera_monitor *monitor);
