/*
 * The decoder's side of vision/video_protocol.h. Main thread only. When the parent shuts the socket
 * down or dies, a watchdog thread ends the process even if the main thread hangs.
 */
#pragma once

#include "base/error.h"

#include <libavutil/frame.h>

struct open_request {
    gboolean is_stream;
    char *location;        /* a path, or a URL with its login */
    char *tls_fingerprint; /* or NULL */
    char **allowed_networks;
    double stride_seconds;
    int max_megapixels;
};

enum channel_state {
    CHANNEL_IDLE,
    CHANNEL_FRAME_REQUESTED,
    CHANNEL_KEYFRAME_NOTICE_REQUESTED,
    CHANNEL_CLOSED,
};

/* Receives the first message, and starts the watchdog. The strings are never freed. */
bool channel_open(struct open_request *request);

/* Receives a request if one is queued, and sends a heartbeat if one is due. It does not block. */
enum channel_state channel_poll(void);

/* Blocks until a frame is requested. Returns false if the channel closes instead. */
bool channel_wait_for_request(void);

/* Seconds since the pending request arrived, or 0 if there is none. */
double channel_get_request_age(void);

/* Adds to the count of damaged frames that each reply carries. */
void channel_count_damaged_frame(void);

void channel_send_keyframe_notice(void);

/* Converts `frame` to RGB and answers the pending request with it. See struct video_frame. */
bool channel_send_frame(const AVFrame *frame, double seconds, double file_fraction, GError **error);

/* Sends the last reply: `error`, or the end of the file if that is NULL. */
void channel_send_result(const GError *error);
