/* Converts decoded frames to what vision/image.h holds. Main thread only. */
#pragma once

#include "base/error.h"

#include <libavutil/frame.h>

/* Returns packed 8-bit RGB of the same size, by the frame's own matrix and range. Caller frees. */
AVFrame *rgb_convert_frame(const AVFrame *frame, GError **error);

/* The EXIF orientation that the frame's display matrix asks for, or 0 if it has none. */
int rgb_get_orientation(const AVFrame *frame);
