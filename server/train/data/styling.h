/* Stylizes each image with one of a set of style images. Callable from any thread. */
#pragma once

#include "models/stylize.h"
#include "train/data/training_dataset.h"

struct styling {
    model *stylizer;
    const training_dataset *style_images;
    guint32 seed;
};

/* The choice of style image is a function of the seed and `content_hash`. */
image *styling_apply(const struct styling *styling, const image *content_image,
                     const char *content_hash, GError **error);
