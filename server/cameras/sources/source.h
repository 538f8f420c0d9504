/*
 * Gets one frame from a camera's URL: an HTTP snapshot, an MJPEG stream or an RTSP stream.
 *
 * An RTSP connection stays open only if the camera's interval is short. Otherwise each frame gets
 * a new one, so an idle camera costs no bandwidth, memory or decoding. The caller owns a source,
 * and one thread uses it at a time.
 */
#pragma once

#include "cameras/config.h"
#include "vision/image.h"

typedef struct camera_source camera_source;

/* Exactly one of `file` and `pixels` is set. `file` is not known to be an image. */
typedef struct captured_frame {
    GBytes *file;
    image *pixels;
    gint64 time; /* Unix time in milliseconds */
    bool holds_decode_permit;
} captured_frame;

/* Call it as soon as the frame is analyzed: other streams may be waiting for its permit. */
void captured_frame_clear(captured_frame *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(captured_frame, captured_frame_clear)

/* `config` must have a URL. This takes a reference to it, and does not connect yet. */
camera_source *source_new(camera_config *config);
void source_free(camera_source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(camera_source, source_free)

/* Whether `config` has the source's URL, login, fingerprint and interval. */
bool source_matches_config(const camera_source *source, const camera_config *config);

/* Blocks for up to about a minute. `frame` starts zeroed, and must be cleared even on failure. */
bool source_capture_frame(camera_source *source, captured_frame *frame, GError **error);

/* Connects once, and returns one frame as a JPEG. It fails if `config` has no URL. */
GBytes *source_capture_preview(camera_config *config, GError **error);
