/* PNG, for images and masks. libpng's simplified reader would take 16 bits for linear light. */
#include "vision/codecs/codecs.h"
#include "vision/mask.h"

#include <png.h>

struct reader {
    struct decode_job *job;
    gsize position;
    bool as_indices; /* keep one raw value for each pixel where the file has one */
    image *rgb_image;
    int channels, sample_bytes;
    GError **error;
};

static void on_error(png_structp png, const char *message)
{
    const struct reader *reader = png_get_error_ptr(png);
    fail(reader->error, ERROR_INVALID_ARGUMENT,
         "the PNG is truncated or damaged (%s); send the whole file", message);
    png_longjmp(png, 1);
}

static void on_warning(G_GNUC_UNUSED png_structp png, G_GNUC_UNUSED const char *message)
{
}

static void on_read(png_structp png, png_bytep out, size_t count)
{
    struct reader *reader = png_get_io_ptr(png);
    if (count > reader->job->size - reader->position)
        png_error(png, "it ends early");
    memcpy(out, reader->job->data + reader->position, count);
    reader->position += count;
}

static void choose_conversion(png_structp png, png_infop info, bool as_indices)
{
    png_set_strip_alpha(png);
    bool is_gray = !(png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR);
    if (as_indices && (is_gray || png_get_bit_depth(png, info) < 16)) {
        png_set_packing(png);
        return;
    }
    if (as_indices)
        png_error(png, "a 16-bit mask must be grayscale");
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
}

static bool read_image(struct reader *reader, png_structp png, png_infop info)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, reader, on_read);
    png_read_info(png, info);
    png_uint_32 width = png_get_image_width(png, info), height = png_get_image_height(png, info);

    png_bytep exif;
    png_uint_32 exif_size;
    if (png_get_eXIf_1(png, info, &exif_size, &exif))
        reader->job->orientation = parse_exif_orientation(exif, exif_size);

    if (!begin_decoding(reader->job, (struct decode_plan){.width = width, .height = height},
                        reader->error))
        return false;

    choose_conversion(png, info, reader->as_indices);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    reader->channels = png_get_channels(png, info);
    reader->sample_bytes = png_get_bit_depth(png, info) / 8;
    reader->rgb_image = image_new((int)width, (int)height);
    for (int pass = 0; pass < passes; pass++)
        for (gsize y = 0; y < height; y++)
            png_read_row(png, reader->rgb_image->pixels + y * png_get_rowbytes(png, info), NULL);
    return true;
}

static image *read_file(struct reader *reader)
{
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, reader, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    if (!read_image(reader, png, info))
        g_clear_pointer(&reader->rgb_image, image_free);
    png_destroy_read_struct(&png, &info, NULL);
    return reader->rgb_image;
}

image *decode_png(struct decode_job *job, GError **error)
{
    return read_file(&(struct reader){.job = job, .error = error});
}

/* A 16-bit value that fits in 8 bits is an index. A larger one is a brightness, never an index. */
static guint8 narrow_mask_value(const guint8 *big_endian)
{
    return big_endian[0] ? MAX(big_endian[0], MASK_UNKNOWN / 2) : big_endian[1];
}

mask *mask_decode_png(GBytes *file, GError **error)
{
    struct decode_job job = {.data = g_bytes_get_data(file, NULL), .size = g_bytes_get_size(file)};
    struct reader reader = {.job = &job, .as_indices = true, .error = error};
    g_autoptr(image) raw = read_file(&reader);
    if (!raw)
        return NULL;
    mask *m = mask_new(raw->width, raw->height, 0);
    for (gsize i = 0; i < (gsize)m->width * m->height; i++) {
        if (reader.sample_bytes == 2)
            m->values[i] = narrow_mask_value(raw->pixels + 2 * i);
        else
            for (int c = 0; c < reader.channels; c++)
                m->values[i] = MAX(m->values[i], raw->pixels[i * reader.channels + c]);
    }
    return m;
}

GBytes *mask_encode_png(const mask *m)
{
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)m->width,
                     .height = (png_uint_32)m->height,
                     .format = PNG_FORMAT_GRAY,
                     .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    void *file = g_malloc(size);
    png_image_write_to_memory(&png, file, &size, 0, m->values, 0, NULL);
    return g_bytes_new_take(g_realloc(file, size), size);
}
