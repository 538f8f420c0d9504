/*
 * Detects truncated H.265 slices, which cameras send when a frame overflows their buffer. FFmpeg
 * decodes whatever follows such a slice in memory, and reports no error. So a second decoder gets
 * the same packets with filler appended to each slice: an intact slice never reads the filler, and
 * a truncated one gives different pixels. Main thread only.
 */
#pragma once

#include <libavcodec/avcodec.h>
#include <stdbool.h>

typedef struct hevc_verifier hevc_verifier;

/* `primary` is the open decoder to verify. Returns NULL if the stream's parameters are invalid. */
hevc_verifier *hevc_verifier_new(const AVCodecContext *primary);
void hevc_verifier_free(hevc_verifier *verifier);

/* Call these two whenever the primary decoder gets a packet, which may be NULL, or is flushed. */
void hevc_verifier_send_packet(hevc_verifier *verifier, const AVPacket *packet);
void hevc_verifier_flush(hevc_verifier *verifier);

/* Call it with each uncropped frame of the primary decoder. */
bool hevc_verifier_confirm_frame(hevc_verifier *verifier, const AVFrame *frame);
