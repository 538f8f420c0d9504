#include "net/mjpeg.h"

enum {
    MARKER_PREFIX = 0xFF,
    MARKER_FIRST_SEGMENT = 0xC0,
    MARKER_FIRST_RESTART = 0xD0,
    MARKER_START_OF_IMAGE = 0xD8,
    MARKER_END_OF_IMAGE = 0xD9,
    MARKER_START_OF_SCAN = 0xDA,
};

bool mjpeg_is_stream(const char *content_type, const guint8 *data, gsize size)
{
    g_autofree char *type = g_ascii_strdown(content_type ? content_type : "", -1);
    if (g_str_has_prefix(type, "multipart/") || g_str_has_prefix(type, "video/x-motion-jpeg") ||
        g_str_has_prefix(type, "video/x-mjpeg"))
        return true;
    /* FFmpeg's HTTP server sends multipart data as application/octet-stream. */
    return size >= 2 && memcmp(data, "--", 2) == 0;
}

/* Segments are skipped whole, since EXIF data can contain a JPEG thumbnail. */
static bool has_segment_length(guint8 marker)
{
    return marker >= MARKER_FIRST_SEGMENT && marker != MARKER_PREFIX &&
           (marker < MARKER_FIRST_RESTART || marker > MARKER_END_OF_IMAGE);
}

bool mjpeg_extract_frame(struct mjpeg_scanner *scanner, GByteArray *buffer)
{
    gsize start = 0; /* of the current frame */
    bool is_complete = false;
    while (!is_complete && scanner->offset + 2 <= buffer->len) {
        const guint8 *next = buffer->data + scanner->offset;
        guint8 marker = next[0] == MARKER_PREFIX ? next[1] : 0;
        if (marker == MARKER_START_OF_IMAGE) {
            /* Inside a frame, this means that the camera cut that frame short. */
            start = scanner->offset;
            *scanner = (struct mjpeg_scanner){.offset = start + 2, .is_in_frame = true};
        } else if (scanner->is_in_frame && has_segment_length(marker)) {
            if (scanner->offset + 4 > buffer->len)
                break;
            scanner->has_scan |= marker == MARKER_START_OF_SCAN;
            scanner->offset += 2 + (gsize)(next[2] << 8 | next[3]);
        } else {
            is_complete = marker == MARKER_END_OF_IMAGE && scanner->has_scan;
            scanner->offset += is_complete ? 2 : 1;
        }
    }
    if (is_complete)
        g_byte_array_set_size(buffer, (guint)scanner->offset);
    if (!scanner->is_in_frame)
        start = scanner->offset;
    g_byte_array_remove_range(buffer, 0, (guint)start);
    scanner->offset -= start;
    return is_complete;
}
