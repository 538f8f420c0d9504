/*
 * Extracts the first complete JPEG from an MJPEG response body. It follows the JPEG's own markers,
 * because cameras often declare a wrong multipart boundary or part length. The caller owns a
 * scanner, which starts zeroed. Any thread may call these functions.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct mjpeg_scanner {
    gsize offset; /* in the buffer, of the next byte to examine; it can be past the end */
    bool is_in_frame, has_scan;
};

/* Judges a response by its Content-Type, which may be NULL, and by the start of its body. */
bool mjpeg_is_stream(const char *content_type, const guint8 *data, gsize size);

/*
 * Call it after each append to `buffer`. It removes what precedes the current frame, and returns
 * true once the buffer holds exactly one frame.
 */
bool mjpeg_extract_frame(struct mjpeg_scanner *scanner, GByteArray *buffer);
