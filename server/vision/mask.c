#include "vision/mask.h"

#include "base/memory.h"

mask *mask_new(int width, int height, guint8 fill)
{
    mask *m = g_new(mask, 1);
    *m = (mask){width, height, memory_allocate_pixels((gsize)width * height, 1)};
    memset(m->values, fill, (gsize)width * height);
    return m;
}

void mask_free(mask *m)
{
    if (m)
        g_free(m->values);
    g_free(m);
}

static int get_nearest_index(float start, float length, int i, int count, int limit)
{
    int position = (int)(start + ((float)i + 0.5F) * length / (float)count);
    return CLAMP(position, 0, limit - 1);
}

void mask_resample(const mask *source, struct region region, guint8 *out, int pitch, int width,
                   int height)
{
    for (int y = 0; y < height; y++, out += pitch) {
        gsize row = (gsize)get_nearest_index(region.y, region.height, y, height, source->height);
        const guint8 *values = source->values + row * source->width;
        for (int x = 0; x < width; x++)
            out[x] = values[get_nearest_index(region.x, region.width, x, width, source->width)];
    }
}

/* A signed number, five bits to a character from the low end; the sixth bit says more follow. */
static void append_number(GString *text, gint64 number)
{
    for (bool more = true; more;) {
        int bits = (int)(number & 0x1F);
        number >>= 5;
        more = number != (bits & 0x10 ? -1 : 0);
        g_string_append_c(text, (char)('0' + bits + (more ? 0x20 : 0)));
    }
}

struct rle_encoder {
    GString *text;
    gint64 count, previous[2];
};

/* From the fourth on, a run is written as its difference from the last run of the same value. */
static void append_count(struct rle_encoder *counts, gint64 length)
{
    gint64 *same_value = &counts->previous[counts->count % 2];
    append_number(counts->text, counts->count > 2 ? length - *same_value : length);
    *same_value = length;
    counts->count++;
}

char *mask_encode_rle(const mask *m, guint8 value)
{
    /* Runs go down the columns. A strip is transposed at a time, to stay in the cache. */
    enum { STRIP = 64 };
    gsize height = (gsize)m->height;
    g_autofree guint8 *inside = g_malloc_n(STRIP, height);
    struct rle_encoder counts = {.text = g_string_new(NULL)};
    gint64 length = 0;
    for (int left = 0; left < m->width; left += STRIP) {
        gsize columns = (gsize)MIN(STRIP, m->width - left);
        for (gsize y = 0; y < height; y++)
            for (gsize x = 0; x < columns; x++)
                inside[x * height + y] = m->values[y * m->width + left + x] == value;

        const guint8 *end = inside + columns * height;
        for (const guint8 *cursor = inside; cursor < end;) {
            const guint8 *change = memchr(cursor, counts.count % 2 == 0, (gsize)(end - cursor));
            length += (change ? change : end) - cursor;
            if (!change)
                break;
            append_count(&counts, length);
            length = 0;
            cursor = change;
        }
    }
    append_count(&counts, length);
    return g_string_free(counts.text, FALSE);
}

GArray *mask_decode_rle(const char *text)
{
    GArray *counts = g_array_new(FALSE, FALSE, sizeof(gint64));
    while (*text) {
        guint64 number = 0;
        int shift = 0, bits = 0x20;
        for (; *text && bits & 0x20 && shift < 55; shift += 5) {
            bits = *text++ - '0';
            number |= (guint64)(bits & 0x1F) << shift;
        }
        if (bits & 0x10)
            number |= G_MAXUINT64 << shift;
        if (counts->len > 2)
            number += g_array_index(counts, guint64, counts->len - 2);
        g_array_append_val(counts, number);
    }
    return counts;
}

mask *mask_resize(const mask *source, int width, int height)
{
    mask *resized = mask_new(width, height, MASK_BACKGROUND);
    struct region all = {0, 0, (float)source->width, (float)source->height};
    mask_resample(source, all, resized->values, width, width, height);
    return resized;
}
