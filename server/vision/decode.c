/* Tells what a file is from its first bytes, and says so when it is no image that we read. */
#include "base/memory.h"
#include "base/settings.h"
#include "base/stopwatch.h"
#include "vision/codecs/codecs.h"

enum { MIN_CHECKED_BYTES = 32 * MEGABYTE };

#define MAGIC(offset, text) offset, text, sizeof(text) - 1

static const struct format {
    gsize offset;
    const char *magic;
    gsize length;
    const char *name, *media_type;
    image *(*decode)(struct decode_job *job, GError **error);
} formats[] = {
    {MAGIC(0, "\xFF\xD8\xFF"), "JPEG", "image/jpeg", decode_jpeg},
    {MAGIC(0, "\x89PNG"), "PNG", "image/png", decode_png},
    {MAGIC(8, "WEBP"), "WebP", "image/webp", decode_webp},
    {MAGIC(0, "II*\0"), "TIFF", "image/tiff", decode_tiff},
    {MAGIC(0, "MM\0*"), "TIFF", "image/tiff", decode_tiff},
    {MAGIC(4, "ftyphei"), .name = "a HEIC image"},
    {MAGIC(4, "ftypmif"), .name = "a HEIF image"},
    {MAGIC(4, "ftypavi"), .name = "an AVIF image"},
    {MAGIC(4, "ftyp"), .name = "an MP4 or QuickTime video"},
    {MAGIC(8, "AVI "), .name = "an AVI video"},
    {MAGIC(0, "\x1A\x45\xDF\xA3"), .name = "a Matroska or WebM video"},
    {MAGIC(0, "GIF8"), .name = "a GIF image"},
    {MAGIC(0, "BM"), "BMP", "image/bmp", decode_bmp},
    {MAGIC(0, "%PDF"), .name = "a PDF document"},
    {MAGIC(0, "PK\x03\x04"), .name = "a zip archive"},
};

static const struct format *identify(const guint8 *data, gsize size)
{
    for (const struct format *f = formats; f < formats + G_N_ELEMENTS(formats); f++)
        if (size >= f->offset + f->length && memcmp(data + f->offset, f->magic, f->length) == 0)
            return f;
    return NULL;
}

static const char *describe_unknown(const char *data, gsize size)
{
    g_autofree char *start = g_ascii_strdown(data, (gssize)MIN(size, 512));
    if (strstr(start, "<html") || strstr(start, "<!doctype html"))
        return "an HTML page (a camera's login page, perhaps)";
    return "in no format that firetower knows";
}

const char *image_media_type(GBytes *file)
{
    const struct format *format = identify(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    return format ? format->media_type : NULL;
}

bool check_dimensions(gint64 width, gint64 height, GError **error)
{
    if (width < 1 || height < 1)
        return fail(error, ERROR_INVALID_ARGUMENT, "the image has no pixels");
    if ((double)width * (double)height > settings.max_megapixels * 1e6)
        return fail(error, ERROR_TOO_LARGE,
                    "the image is %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
                    ", over the limit of %d megapixels (--max-megapixels)",
                    width, height, settings.max_megapixels);
    return true;
}

bool begin_decoding(struct decode_job *job, struct decode_plan plan, GError **error)
{
    if (!check_dimensions(plan.width, plan.height, error))
        return false;
    gint64 pixel_count = plan.width * plan.height;
    gint64 output_bytes = 3 * (plan.output_pixel_count ? plan.output_pixel_count : pixel_count);
    /* The orientation is applied to a copy, after the decoder has freed its working memory. */
    gint64 copy_bytes = job->orientation > 1 ? output_bytes : 0;
    job->cost =
        (struct decode_cost){pixel_count, output_bytes + MAX(plan.working_bytes, copy_bytes)};
    if (job->is_estimate)
        return false;
    /* Imports and notifications decode outside the inference queue, which checks this too. */
    return job->cost.peak_bytes < MIN_CHECKED_BYTES || memory_is_available(job->cost.peak_bytes) ||
           fail(error, ERROR_TOO_LARGE,
                "the image needs %d MB of memory, more than the process can allocate",
                (int)(job->cost.peak_bytes / MEGABYTE));
}

struct decode_cost image_estimate_decode(GBytes *file, struct resolution needed)
{
    struct decode_job job = {g_bytes_get_data(file, NULL), g_bytes_get_size(file), needed,
                             .is_estimate = true};
    const struct format *format = identify(job.data, job.size);
    if (format && format->decode)
        format->decode(&job, NULL);
    return job.cost;
}

image *image_decode(GBytes *file, struct resolution needed, GError **error)
{
    struct decode_job job = {g_bytes_get_data(file, NULL), g_bytes_get_size(file),
                             .needed = needed};
    if (job.size == 0)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "the image is empty");
    const struct format *format = identify(job.data, job.size);
    if (!format || !format->decode)
        return fail_null(
            error, ERROR_UNSUPPORTED, "the file is %s; send a JPEG, PNG, WebP, BMP or TIFF",
            format ? format->name : describe_unknown((const char *)job.data, job.size));
    gint64 start = g_get_monotonic_time();
    image *rgb_image = format->decode(&job, error);
    rgb_image = rgb_image ? apply_orientation(rgb_image, job.orientation) : NULL;
    stopwatch_add(STAGE_DECODE, start);
    return rgb_image;
}
