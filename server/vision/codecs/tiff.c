#include "base/settings.h"
#include "vision/codecs/codecs.h"

#include <stdio.h>
#include <tiffio.h>
#define ZLIB_CONST
#include <zlib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TIFF, TIFFClose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TIFFOpenOptions, TIFFOpenOptionsFree)

/* libtiff reads from memory only through callbacks; these hand it a stream over the bytes. */

static tmsize_t on_read(thandle_t stream, void *out, tmsize_t count)
{
    return (tmsize_t)fread(out, 1, (size_t)count, stream);
}

static toff_t on_seek(thandle_t stream, toff_t offset, int whence)
{
    return fseek(stream, (long)offset, whence) == 0 ? (toff_t)ftell(stream) : (toff_t)-1;
}

static int on_close(G_GNUC_UNUSED thandle_t stream)
{
    return 0;
}

static toff_t on_size(thandle_t stream)
{
    toff_t position = on_seek(stream, 0, SEEK_CUR), size = on_seek(stream, 0, SEEK_END);
    on_seek(stream, position, SEEK_SET);
    return size;
}

struct diagnostics {
    bool is_reading_pixels, has_lost_pixels;
    char message[1024];
};

static int on_error(G_GNUC_UNUSED TIFF *tiff, void *context, G_GNUC_UNUSED const char *module,
                    const char *format, va_list arguments)
{
    struct diagnostics *diagnostics = context;
    g_vsnprintf(diagnostics->message, sizeof diagnostics->message, format, arguments);
    diagnostics->has_lost_pixels |= diagnostics->is_reading_pixels;
    return 1;
}

/* The JPEG, fax and PackBits codecs report lost pixels with only a warning, and fill them in. */
static int on_warning(TIFF *tiff, void *context, const char *module, const char *format,
                      va_list arguments)
{
    static const char *const harmless_warnings[] = {"Old-style LZW",
                                                    "old-style JPEG",
                                                    "progressive mode",
                                                    "JPEG strip size exceeds",
                                                    "Improper JPEG sampling factors",
                                                    "Subsampling",
                                                    "Nonstandard tile"};
    if (!((const struct diagnostics *)context)->is_reading_pixels)
        return 1;
    for (gsize i = 0; i < G_N_ELEMENTS(harmless_warnings); i++)
        if (strstr(format, harmless_warnings[i]))
            return 1;
    return on_error(tiff, context, module, format, arguments);
}

/* Converts in place, and takes ownership of `rgba`. */
static image *create_rgb_image(guint8 *rgba, int width, int height)
{
    gsize pixel_count = (gsize)width * height;
    for (gsize i = 0; i < pixel_count; i++)
        memmove(rgba + 3 * i, rgba + 4 * i, 3);
    image rgb_image = {width, height, g_realloc(rgba, 3 * pixel_count), width, height};
    return g_memdup2(&rgb_image, sizeof rgb_image);
}

/* libtiff allocates one strip or tile, and its codec may buffer as much again. */
static gint64 estimate_block_bytes(TIFF *tiff)
{
    guint64 size = TIFFIsTiled(tiff) ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    return 2 * (gint64)MIN(size, G_MAXUINT32);
}

static bool is_valid_zlib_stream(const guint8 *data, gsize size, gint64 max_output_bytes)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    int status = inflateInit(&stream);
    while (status == Z_OK && (gint64)stream.total_out <= max_output_bytes) {
        guint8 discarded[16 * 1024];
        stream.next_out = discarded;
        stream.avail_out = sizeof discarded;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

/* libtiff stops inflating once a strip or tile is full, and so never verifies its checksum. */
static bool has_valid_checksums(TIFF *tiff, const struct decode_job *job)
{
    guint16 compression;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &compression);
    if (compression != COMPRESSION_DEFLATE && compression != COMPRESSION_ADOBE_DEFLATE)
        return true;
    guint32 block_count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (guint32 i = 0; i < block_count; i++) {
        guint64 offset = TIFFGetStrileOffset(tiff, i), size = TIFFGetStrileByteCount(tiff, i);
        if (offset >= job->size ||
            !is_valid_zlib_stream(job->data + offset, MIN(size, job->size - offset),
                                  estimate_block_bytes(tiff)))
            return false;
    }
    return true;
}

static image *fail_damaged(const struct diagnostics *diagnostics, GError **error)
{
    return fail_null(error, ERROR_INVALID_ARGUMENT,
                     "the TIFF is truncated, damaged or unusual (%s)", diagnostics->message);
}

static image *read_image(FILE *stream, struct decode_job *job, GError **error)
{
    struct diagnostics diagnostics = {0};
    g_autoptr(TIFFOpenOptions) options = TIFFOpenOptionsAlloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, &diagnostics);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, &diagnostics);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, 8 * MEGABYTE * settings.max_megapixels);
    g_autoptr(TIFF) tiff = TIFFClientOpenExt("image", "r", stream, on_read, on_read, on_seek,
                                             on_close, on_size, NULL, NULL, options);
    guint32 width, height;
    guint16 orientation;
    if (!tiff || !TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width) ||
        !TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height) ||
        !TIFFGetFieldDefaulted(tiff, TIFFTAG_ORIENTATION, &orientation))
        return fail_damaged(&diagnostics, error);
    job->orientation = orientation;
    gint64 alpha_bytes = (gint64)MIN((guint64)width * height, G_MAXUINT32);
    struct decode_plan plan = {width, height,
                               .working_bytes = alpha_bytes + estimate_block_bytes(tiff)};
    if (!begin_decoding(job, plan, error))
        return NULL;

    diagnostics.is_reading_pixels = true;
    g_autofree guint32 *rgba = g_new(guint32, (gsize)width * height);
    /* Asking for the file's own orientation gives the rows as stored. */
    if (!TIFFReadRGBAImageOriented(tiff, width, height, rgba, orientation, 1) ||
        diagnostics.has_lost_pixels)
        return fail_damaged(&diagnostics, error);
    if (!has_valid_checksums(tiff, job))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the TIFF is damaged (a Deflate checksum does not match)");
    return create_rgb_image((guint8 *)g_steal_pointer(&rgba), (int)width, (int)height);
}

image *decode_tiff(struct decode_job *job, GError **error)
{
    FILE *stream = fmemopen((void *)job->data, job->size, "r");
    if (!stream)
        return fail_null(error, ERROR_UNAVAILABLE, "out of memory");
    image *rgb_image = read_image(stream, job, error);
    fclose(stream);
    return rgb_image;
}
