/*
 * Queues a video's packets and decodes them only on demand, so that a group of pictures (GOP) from
 * which no frame is needed costs no decoding. After any damage it discards packets up to the next
 * keyframe, since the frames in between are predicted from the damaged one. Main thread only.
 */
#pragma once

#include "base/error.h"

#include <libavformat/avformat.h>

/* FFmpeg's names of the decoders that may run. The others are needless attack surface. */
#define ALLOWED_DECODERS "h264,hevc,mjpeg,mpeg4,mpeg2video,vp8,vp9,libdav1d,prores"

typedef struct gop_decoder gop_decoder;

gop_decoder *gop_decoder_new(const AVStream *stream, int max_megapixels, GError **error);
void gop_decoder_free(gop_decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gop_decoder, gop_decoder_free)

/* Takes the contents of `packet`. Its `opaque` is copied to the frame decoded from it. */
void gop_decoder_push(gop_decoder *decoder, AVPacket *packet);

/* No packets follow, so the frames that wait for reordering can be released. */
void gop_decoder_push_end(gop_decoder *decoder);

/* Discards the queued packets and the reference frames. Decoding resumes at the next keyframe. */
void gop_decoder_reset(gop_decoder *decoder);

/*
 * Returns the next intact frame in display order, which stays valid until another is returned.
 * NULL without an error means that more packets are needed.
 */
const AVFrame *gop_decoder_next_frame(gop_decoder *decoder, GError **error);

/* Whether a frame was returned since the last reset or damage. */
bool gop_decoder_has_output(const gop_decoder *decoder);

gsize gop_decoder_get_queued_bytes(const gop_decoder *decoder);

/* How often damage was found since the last intact frame. */
int gop_decoder_get_failure_count(const gop_decoder *decoder);
