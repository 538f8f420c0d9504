/*
 * One camera's state, and the pipeline that each of its frames goes through, whether it was pushed,
 * polled or replayed. It does no I/O: the caller saves the result. The caller serializes access.
 */
#pragma once

#include "cameras/change_detection.h"
#include "cameras/detector.h"
#include "cameras/frame.h"
#include "cameras/health.h"
#include "cameras/recent_images.h"
#include "cameras/tracker.h"

typedef struct camera {
    camera_config *config;
    struct camera_health health;
    gint64 frame_count; /* without duplicates */
    GPtrArray *views;   /* see view.h */
    tracker *tracker;

    /* In memory only. */
    GBytes *snapshot; /* the latest frame; or NULL */
    gint64 snapshot_time;
    GArray *recent_images;
} camera;

/* Takes a reference to `config`. */
camera *camera_new(camera_config *config);
void camera_free(camera *cam);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(camera, camera_free)

int camera_count_stable_views(const camera *cam);

/* Its pointers into the camera are valid until the next frame. */
typedef struct frame_result {
    detection_result *detection; /* the single-image detector's */
    frame_change *change;        /* NULL without a camera model */
    /* The rest is NULL for a duplicate frame, which changes nothing. */
    GBytes *file;       /* the frame's own, or its pixels as a JPEG */
    GArray *candidates; /* of struct observation: all outside the ignore zones, at any score */
    const frame_record *record;
    view *view;
    GArray *alert_changes;    /* of struct alert_change */
    const char *status_event; /* or NULL */
} frame_result;

void frame_result_free(frame_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(frame_result, frame_result_free)

/* A new record of the frame as it would be at other thresholds, for a tracker of the caller's. */
frame_record *frame_result_create_record(const frame_result *result,
                                         struct score_thresholds thresholds);

/*
 * Decodes the frame, recognizes its view, detects, updates the camera's health, and tracks. A
 * failure leaves the camera unchanged.
 */
frame_result *camera_process_frame(camera *cam, const struct frame *frame,
                                   const struct frame_detector *detector, GError **error);
