#include "vision/codecs/codecs.h"

#include <leptonica/allheaders.h>

static void pix_free(PIX *pix)
{
    pixDestroy(&pix);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PIX, pix_free)

image *decode_bmp(struct decode_job *job, GError **error)
{
    /* Leptonica allocates as soon as it has read the header, so the limit is checked here. */
    enum { DIMENSIONS_OFFSET = 18 };
    gint32 dimensions[2] = {1, 1};
    if (job->size >= DIMENSIONS_OFFSET + sizeof dimensions)
        memcpy(dimensions, job->data + DIMENSIONS_OFFSET, sizeof dimensions);
    struct decode_plan plan = {.width = dimensions[0], .height = llabs(dimensions[1])};
    plan.working_bytes =
        8 * MIN(llabs(plan.width * plan.height), G_MAXINT32); /* two 32-bit copies */
    if (!begin_decoding(job, plan, error))
        return NULL;

    setMsgSeverity(L_SEVERITY_NONE);
    g_autoptr(PIX) stored = pixReadMemBmp(job->data, job->size);
    g_autoptr(PIX) color = stored ? pixConvertTo32(stored) : NULL;
    if (!color)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the BMP is truncated, damaged or compressed; send a plain one");
    image *rgb_image = image_new(pixGetWidth(color), pixGetHeight(color));
    const l_uint32 *words = pixGetData(color);
    for (gsize i = 0; i < (gsize)rgb_image->width * rgb_image->height; i++)
        memcpy(rgb_image->pixels + 3 * i, &(guint32){GUINT32_TO_BE(words[i])}, 3);
    return rgb_image;
}
