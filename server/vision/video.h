/*
 * Reads frames from a video file or an RTSP stream. FFmpeg runs in a child process, the executable
 * `firetower-decoder` (decoder/), so a decoder that crashes or hangs only fails a call here. A
 * frame that is found to be damaged, or one predicted from it, is never returned.
 *
 * The caller owns a reader and each frame's image. One thread uses a reader at a time.
 */
#pragma once

#include "vision/image.h"

typedef struct video_reader video_reader;

struct video_stream_options {
    const char *url;             /* rtsp:// or rtsps://, with any login in it; never logged */
    const char *tls_fingerprint; /* normalized as in net/certificate.h; NULL verifies by CA */
    char **allowed_networks;     /* as --allow-net; may be NULL */
};

struct video_frame {
    image *pixels;        /* upright; NULL after a file's last frame */
    double seconds;       /* in a file, from its start; in a stream, the Unix time of arrival */
    double file_fraction; /* how much of a file precedes the frame, from 0 to 1 */
};

/* Whether `path` ends in the extension of a supported container, in any case. */
bool video_has_known_extension(const char *path);

/*
 * Yields a frame from each interval of `stride_seconds`: its first keyframe, or else its first
 * intact frame. A stride of 0 yields every frame. video_read_frame() reports errors in the file.
 */
video_reader *video_open_file(const char *path, double stride_seconds, GError **error);

/* Each read yields a recent frame that was not returned before. The first waits for a keyframe. */
video_reader *video_open_stream(struct video_stream_options options, GError **error);

/* Streams only. Blocks until a keyframe has arrived, and decodes nothing. Calling it is optional.
 */
bool video_wait_for_keyframe(video_reader *reader, GError **error);

/* After an error or the last frame, only video_get_damaged_count() and video_close() are valid. */
bool video_read_frame(video_reader *reader, struct video_frame *frame, GError **error);

/* The number of frames that were discarded so far because of damage. */
gint64 video_get_damaged_count(const video_reader *reader);

void video_close(video_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(video_reader, video_close)
