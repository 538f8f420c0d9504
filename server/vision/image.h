/*
 * 8-bit RGB images: decoding, encoding and resampling. The caller owns every returned image and
 * GBytes. There is no shared state, so any thread may call these.
 */
#pragma once

#include "base/error.h"

typedef struct image {
    int width, height;
    guint8 *pixels;              /* [H,W,3], RGB */
    int full_width, full_height; /* upright, before any reduction while decoding */
} image;

/* The pixels are left unset. */
image *image_new(int width, int height);
void image_free(image *rgb_image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(image, image_free)

/* The minimum resolution, so that a JPEG can be decoded at a reduced scale. All zero: full size. */
struct resolution {
    int long_side, short_side;
    float fraction; /* of each side */
};

/* Upright and in RGB. The format is detected from the content; missing pixels are an error. */
image *image_decode(GBytes *file, struct resolution needed, GError **error);

struct decode_cost {
    gint64 full_pixel_count, peak_bytes;
};

/* What image_decode() would allocate, from the file's header. Zero if that is invalid. */
struct decode_cost image_estimate_decode(GBytes *file, struct resolution needed);

GBytes *image_encode_jpeg(const image *rgb_image, GError **error);

/* NULL unless the file starts like a supported image. */
const char *image_media_type(GBytes *file);

/* Part of an image, in pixels. */
struct region {
    float x, y, width, height;
};

/* Fills `width` x `height` pixels at `out`, whose rows are `pitch` pixels apart. Antialiased. */
void image_resample(const image *source, struct region region, guint8 *out, int pitch, int width,
                    int height);

/* Each channel becomes value * scale + shift. */
struct color_transform {
    float scale[3], shift[3];
};

/* The same in one pass with that transform. */
void image_resample_floats(const image *source, struct region region,
                           struct color_transform transform, float *out, int pitch, int width,
                           int height);

image *image_resize(const image *source, int width, int height);

/* `region` is in integer pixels of the full size. The crop has the scale of its source. */
image *image_crop(const image *source, struct region region);
