#include "decoder/coverage.h"

#include <libavutil/imgutils.h>
#include <string.h>

/* The deblocking filter of a neighboring block changes up to three pixels from each edge. */
enum { BLOCK_SIZE = 16, MARGIN = 4, FIELD_COUNT = 2 };

/* Valid samples at 8 bits and, little-endian, at 10. */
static const uint8_t marker[BLOCK_SIZE - 2 * MARGIN] = {0xA7, 0x01, 0x1C, 0x03,
                                                        0xE9, 0x00, 0x52, 0x02};

/* Calls `visit` on each marker position until it returns false, and returns whether none did. */
static bool visit_markers(const AVFrame *frame, bool (*visit)(uint8_t *position))
{
    int row_size = av_image_get_linesize(frame->format, frame->width, 0);
    for (int top = MARGIN; top + FIELD_COUNT <= frame->height; top += BLOCK_SIZE) {
        /* Interlaced video codes even and odd rows separately. */
        for (int y = top; y < top + FIELD_COUNT; y++) {
            uint8_t *row = frame->data[0] + (ptrdiff_t)y * frame->linesize[0];
            for (int x = MARGIN; x + (int)sizeof marker <= row_size; x += BLOCK_SIZE)
                if (!visit(row + x))
                    return false;
        }
    }
    return true;
}

static bool write_marker(uint8_t *position)
{
    memcpy(position, marker, sizeof marker);
    return true;
}

static bool is_overwritten(uint8_t *position)
{
    return memcmp(position, marker, sizeof marker) != 0;
}

void coverage_write_markers(AVFrame *frame)
{
    visit_markers(frame, write_marker);
}

bool coverage_is_complete(const AVFrame *frame)
{
    return visit_markers(frame, is_overwritten);
}
