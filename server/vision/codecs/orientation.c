#include "vision/codecs/codecs.h"

#include <libexif/exif-data.h>

int parse_exif_orientation(const guint8 *data, gsize size)
{
    static const guint8 prefix[] = {'E', 'x', 'i', 'f', 0, 0};
    g_autoptr(GByteArray) block = g_byte_array_new();
    if (size < sizeof prefix || memcmp(data, prefix, sizeof prefix) != 0)
        g_byte_array_append(block, prefix, sizeof prefix);
    g_byte_array_append(block, data, (guint)size);

    ExifData *exif = exif_data_new_from_data(block->data, block->len);
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    int orientation = 0;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
        orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
    exif_data_unref(exif);
    return orientation;
}

image *apply_orientation(image *rgb_image, int orientation)
{
    if (orientation < 2 || orientation > 8)
        return rgb_image;
    bool transposed = orientation >= 5;
    bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

    g_autoptr(image) stored = rgb_image;
    image *upright = transposed ? image_new(stored->height, stored->width)
                                : image_new(stored->width, stored->height);
    upright->full_width = transposed ? stored->full_height : stored->full_width;
    upright->full_height = transposed ? stored->full_width : stored->full_height;
    for (gsize y = 0; y < (gsize)stored->height; y++) {
        for (gsize x = 0; x < (gsize)stored->width; x++) {
            gsize column = from_right ? stored->width - 1 - x : x;
            gsize row = from_bottom ? stored->height - 1 - y : y;
            gsize target_index =
                transposed ? column * upright->width + row : row * upright->width + column;
            memcpy(upright->pixels + 3 * target_index, stored->pixels + 3 * (y * stored->width + x),
                   3);
        }
    }
    return upright;
}
