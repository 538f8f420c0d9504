#include "vision/image.h"

#include "base/parallel.h"

#include <turbojpeg.h>

enum { QUALITY = 90, MAX_JPEG_SIDE = 65500 };

/*
 * An image with more pixels than a 4K frame is encoded as strips, in parallel. Each row of blocks
 * ends with a restart marker. Those count modulo 8, so every strip's numbering starts at 0.
 */
enum { MAX_WHOLE_PIXELS = 9 * 1000 * 1000, STRIP_HEIGHT = 2 * 8 * 16 };
enum { MARKER_START_OF_FRAME = 0xC0, MARKER_LAST_RESTART = 0xD7, MARKER_START_OF_SCAN = 0xDA };

static GBytes *encode_rows(const image *rgb_image, bool is_strip, GError **error)
{
    tjhandle encoder = tj3Init(TJINIT_COMPRESS);
    tj3Set(encoder, TJPARAM_QUALITY, QUALITY);
    /* Thin colored lines need full chroma resolution. A large image's lines are wider. */
    tj3Set(encoder, TJPARAM_SUBSAMP, is_strip ? TJSAMP_420 : TJSAMP_444);
    tj3Set(encoder, TJPARAM_RESTARTROWS, is_strip);
    unsigned char *file = NULL;
    size_t size = 0;
    int status = tj3Compress8(encoder, rgb_image->pixels, rgb_image->width, 0, rgb_image->height,
                              TJPF_RGB, &file, &size);
    g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(file, file ? size : 0, tj3Free, file);
    if (status != 0)
        fail(error, ERROR_INVALID_ARGUMENT, "the image cannot be a JPEG: %s",
             tj3GetErrorStr(encoder));
    tj3Destroy(encoder);
    return status == 0 ? g_steal_pointer(&bytes) : NULL;
}

struct strip_encoding {
    const image *whole;
    GBytes **strips;
};

static bool encode_strip(void *context, guint index, GError **error)
{
    const struct strip_encoding *job = context;
    image strip = *job->whole;
    strip.pixels += (gsize)index * STRIP_HEIGHT * strip.width * 3;
    strip.height = MIN(STRIP_HEIGHT, strip.height - (int)index * STRIP_HEIGHT);
    job->strips[index] = encode_rows(&strip, true, error);
    return job->strips[index] != NULL;
}

static gsize skip_segment(const guint8 *file, gsize offset)
{
    return offset + 2 + (file[offset + 2] << 8 | file[offset + 3]);
}

/* The offset of a marker in a header that the encoder wrote. */
static gsize find_segment(const guint8 *file, guint8 marker)
{
    gsize offset = 2;
    while (file[offset + 1] != marker)
        offset = skip_segment(file, offset);
    return offset;
}

/* The first strip's header, with the whole height, and then every strip's data. */
static GBytes *join_strips(GBytes *const *strips, guint count, int height)
{
    enum { HEIGHT_OFFSET = 5 };
    GByteArray *file = g_byte_array_new();
    for (guint i = 0; i < count; i++) {
        gsize size;
        const guint8 *strip = g_bytes_get_data(strips[i], &size);
        gsize start = i ? skip_segment(strip, find_segment(strip, MARKER_START_OF_SCAN)) : 0;
        g_byte_array_append(file, strip + start, (guint)(size - start));
        if (i + 1 < count)
            file->data[file->len - 1] = MARKER_LAST_RESTART; /* replaces the end marker */
    }
    guint16 big_endian_height = GUINT16_TO_BE((guint16)height);
    memcpy(file->data + find_segment(file->data, MARKER_START_OF_FRAME) + HEIGHT_OFFSET,
           &big_endian_height, sizeof big_endian_height);
    return g_byte_array_free_to_bytes(file);
}

GBytes *image_encode_jpeg(const image *rgb_image, GError **error)
{
    /* The encoder rejects an image that is too tall. */
    if ((gint64)rgb_image->width * rgb_image->height <= MAX_WHOLE_PIXELS ||
        rgb_image->height > MAX_JPEG_SIDE)
        return encode_rows(rgb_image, false, error);
    guint count = (guint)(rgb_image->height + STRIP_HEIGHT - 1) / STRIP_HEIGHT;
    g_autofree GBytes **strips = g_new0(GBytes *, count);
    bool is_encoded =
        parallel_for(count, encode_strip, &(struct strip_encoding){rgb_image, strips}, error);
    GBytes *file = is_encoded ? join_strips(strips, count, rgb_image->height) : NULL;
    for (guint i = 0; i < count; i++)
        g_clear_pointer(&strips[i], g_bytes_unref);
    return file;
}
