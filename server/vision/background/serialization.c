/*
 * A background's stored form: a little-endian GVariant of its sizes, its update count, its time and
 * four bytes for each pixel. The previous update's difference is not kept.
 */
#include "vision/background/background.h"

#define STORED_TYPE "(iiixay)"

/* The variation is stored in units of 1/8 level, and saturates at 32 levels. */
enum { BYTES_PER_PIXEL = 4, VARIATION_UNIT = BACKGROUND_LEVEL_SCALE / 8, MAX_SIDE = 4096 };

static GVariant *convert_little_endian(GVariant *value)
{
    return G_BYTE_ORDER == G_LITTLE_ENDIAN ? g_variant_ref(value) : g_variant_byteswap(value);
}

GBytes *background_serialize(const background *self)
{
    gsize count = (gsize)self->width * self->height;
    g_autofree guint8 *pixels = g_malloc(count * BYTES_PER_PIXEL);
    for (gsize i = 0; i < count; i++) {
        guint8 *pixel = pixels + i * BYTES_PER_PIXEL;
        for (int c = 0; c < 3; c++)
            pixel[c] =
                (self->mean[3 * i + c] + BACKGROUND_LEVEL_SCALE / 2) / BACKGROUND_LEVEL_SCALE;
        pixel[3] = MIN((self->variation[i] + VARIATION_UNIT / 2) / VARIATION_UNIT, 255);
    }
    GVariant *array =
        g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, pixels, count * BYTES_PER_PIXEL, 1);
    g_autoptr(GVariant) value = g_variant_ref_sink(g_variant_new(
        "(iiix@ay)", self->width, self->height, self->update_count, self->time, array));
    g_autoptr(GVariant) stored = convert_little_endian(value);
    return g_variant_get_data_as_bytes(stored);
}

background *background_parse(GBytes *bytes)
{
    g_autoptr(GVariant) stored =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(STORED_TYPE), bytes, FALSE));
    g_autoptr(GVariant) value = convert_little_endian(stored), array = NULL;
    int width, height, update_count;
    gint64 time;
    g_variant_get(value, "(iiix@ay)", &width, &height, &update_count, &time, &array);
    gsize length;
    const guint8 *pixels = g_variant_get_fixed_array(array, &length, 1);
    if (MIN(width, height) < 1 || MAX(width, height) > MAX_SIDE || update_count < 1 ||
        length != (gsize)width * height * BYTES_PER_PIXEL)
        return NULL;

    background *self = background_new(width * BACKGROUND_STRIDE, height * BACKGROUND_STRIDE);
    self->update_count = update_count;
    self->time = time;
    for (gsize i = 0; i < (gsize)width * height; i++, pixels += BYTES_PER_PIXEL) {
        for (int c = 0; c < 3; c++)
            self->mean[3 * i + c] = pixels[c] * BACKGROUND_LEVEL_SCALE;
        self->variation[i] = pixels[3] * VARIATION_UNIT;
    }
    return self;
}
