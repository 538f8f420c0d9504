/* A frame as a source delivers it, and the capture time that the pipeline gives it. */
#pragma once

#include "cameras/config.h"
#include "cameras/history.h"

/* Borrows its members. Times are in milliseconds since 1970. */
struct frame {
    GBytes *file;        /* NULL if there are only pixels */
    const image *pixels; /* NULL if there is only a file */
    const char *view;    /* the client's name for it; or NULL */
    gint64 time;         /* of capture; 0 if the client gave none */
    gint64 received_at;  /* by the server's clock */
};

/* Fails if the capture time is in the future, by more than clocks normally differ. */
bool frame_check_time(const struct frame *frame, GError **error);

/* Whether `history` has this frame already: the same time, view and pixels. */
bool frame_is_duplicate(const struct frame *frame, gint64 fingerprint, const GPtrArray *history);

/*
 * Returns a record with the frame's times set. If another frame had its capture time, the camera's
 * clock is stuck, and the time advances by the server's clock.
 */
frame_record *frame_create_record(const struct frame *frame, const camera_config *config,
                                  const GPtrArray *history);
