/*
 * Decodes a user's mask file into the values of struct mask. Files hold class indices, colors, or
 * one light class on a dark background. These functions have no shared state.
 */
#pragma once

#include "vision/mask.h"

struct mask_encoding {
    int class_count;
    const GArray *colors;  /* guint32 0xRRGGBB by mask value; NULL if the dataset lists none */
    bool white_is_unknown; /* with one class too, 255 in a file of only 0 and 255 is not that class
                            */
};

/* What a file contained, from which the import infers the dataset's convention. */
struct mask_summary {
    guint8 max_index;        /* the highest class index in the file, or 0 */
    bool has_unknown;        /* beside class indices, it has 255 */
    bool is_black_and_white; /* it has 255, and no other value but 0 */
};

mask *decode_mask_file(GBytes *file, struct mask_encoding encoding, struct mask_summary *summary,
                       GError **error);

/* Whether an image has the few flat colors of a label map, rather than a photo's. */
bool has_mask_colors(const image *rgb_image);
