/*
 * Private to vision/: one decoder for each format. Each is stateless, so any thread may call it,
 * and the caller owns the returned image.
 */
#pragma once

#include "vision/image.h"

struct decode_job {
    const guint8 *data;
    gsize size;
    struct resolution needed;
    int orientation;  /* as in EXIF, 1 to 8; set by the decoder, applied by its caller */
    bool is_estimate; /* stop after the header, and return NULL */
    struct decode_cost cost;
};

image *decode_jpeg(struct decode_job *job, GError **error);
image *decode_png(struct decode_job *job, GError **error);
image *decode_bmp(struct decode_job *job, GError **error);
image *decode_webp(struct decode_job *job, GError **error);
image *decode_tiff(struct decode_job *job, GError **error);

/* Applies --max-megapixels. */
bool check_dimensions(gint64 width, gint64 height, GError **error);

struct decode_plan {
    gint64 width, height;
    gint64 output_pixel_count; /* 0 unless the output is reduced */
    gint64 working_bytes;      /* beyond the RGB output */
};

/*
 * A decoder calls this once it has the dimensions and the orientation, before it allocates pixels,
 * and stops if it is false.
 */
bool begin_decoding(struct decode_job *job, struct decode_plan plan, GError **error);

/* From EXIF data, with or without its "Exif" prefix. 0 if it has none. */
int parse_exif_orientation(const guint8 *data, gsize size);

/* Frees `rgb_image` unless it is returned. */
image *apply_orientation(image *rgb_image, int orientation);
