/*
 * The messages between vision/video.c and its child process (decoder/), over a Unix socket that is
 * the child's standard input. Both executables come from one build, so structs are sent as they
 * are.
 *
 * The parent sends a 32-bit size and a GVariant of VIDEO_OPEN_TYPE, then a byte for each
 * video_request. The child answers each request with any number of heartbeats and one other reply.
 * It exits after an error, after the last frame, or when the parent shuts the socket down.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* is_stream, path or URL, TLS fingerprint or "", allowed networks, stride_seconds, max megapixels
 */
#define VIDEO_OPEN_TYPE "(baysasdi)"
/* The same, with C string arrays, for g_variant_new() and g_variant_get(). */
#define VIDEO_OPEN_FORMAT "(b^ays^asdi)"

enum video_request {
    VIDEO_REQUEST_FRAME,
    VIDEO_REQUEST_KEYFRAME_NOTICE, /* streams only */
};

enum video_reply_kind {
    VIDEO_REPLY_HEARTBEAT,
    VIDEO_REPLY_KEYFRAME_NOTICE,
    VIDEO_REPLY_FRAME, /* followed by [height,width,3] RGB bytes */
    VIDEO_REPLY_END,
    VIDEO_REPLY_ERROR,
};

struct video_reply {
    enum video_reply_kind kind;
    int width, height;
    int orientation; /* as in EXIF */
    double seconds, file_fraction;
    gint64 damaged_count;
    int error_code;
    char error_message[508];
};

/* Both transfer all `size` bytes, or return false with errno set; EPIPE means the peer is gone. */
bool video_socket_send(int socket_fd, const void *data, gsize size);
bool video_socket_receive(int socket_fd, void *data, gsize size);
