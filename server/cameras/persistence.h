/* Converts between a camera's state in memory and its rows in the store. */
#pragma once

#include "cameras/camera.h"
#include "store/cameras.h"

camera *camera_load(struct store *store, const char *name, GError **error);

/* Saves the camera's health, and raises `event` unless it is NULL. */
bool camera_save_health(struct store *store, const char *name, const camera *cam, const char *event,
                        GError **error);

/*
 * Saves all that follows from a frame in one transaction, and gives new alerts their ids. Returns
 * the camera's open alerts, as the API shows them.
 */
json_t *camera_save_frame(struct store *store, const char *name, const camera *cam,
                          const frame_result *result, GError **error);

/* These close alerts in memory too, so the camera must be reloaded after a failure. */
bool camera_close_alert(struct store *store, const char *name, camera *cam, gint64 id,
                        GError **error);
bool camera_delete(struct store *store, const char *name, camera *cam, GError **error);

/* Saves the view's background if it is due. A failure loses no alert, so it is only logged. */
void camera_save_background(struct store *store, const char *name, view *v);
