/*
 * Segmentation masks, and their PNG and run-length encodings. The caller owns every result. There
 * is no shared state, so any thread may call these.
 */
#pragma once

#include "vision/image.h"

enum { MASK_BACKGROUND = 0, MASK_UNKNOWN = 255, MASK_MAX_CLASSES = 254 };

/* For each pixel, background, unknown, or 1 + the index of its class. */
typedef struct mask {
    int width, height;
    guint8 *values; /* [H,W] */
} mask;

mask *mask_new(int width, int height, guint8 fill);
void mask_free(mask *m);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mask, mask_free)

/* As image_resample(), but from the nearest pixel. */
void mask_resample(const mask *source, struct region region, guint8 *out, int pitch, int width,
                   int height);
mask *mask_resize(const mask *source, int width, int height);

/* Gives a palette's indices, gray values, or the brightest of R, G and B. */
mask *mask_decode_png(GBytes *file, GError **error);
GBytes *mask_encode_png(const mask *m);

/* Where the mask has `value`, in COCO's compressed run-length form. */
char *mask_encode_rle(const mask *m, guint8 value);
/* The lengths, as gint64, of the runs outside and inside in turn. */
GArray *mask_decode_rle(const char *text);
