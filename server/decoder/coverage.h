/*
 * Finds the parts of a frame that a decoder never wrote. FFmpeg's H.265 decoder returns a frame
 * with missing slices as if it were intact, so a marker goes into each 16x16 block of the luma
 * plane before decoding, and any marker that remains proves that the block is missing.
 */
#pragma once

#include <libavutil/frame.h>
#include <stdbool.h>

void coverage_write_markers(AVFrame *frame);

/* `frame` must not be cropped yet. */
bool coverage_is_complete(const AVFrame *frame);
