/*
 * Detection in an image that is far larger than the model's input, when the caller chose no tile
 * size. Among dozens of tiles, some cloud or rock usually passes the model's threshold. So tiles
 * only propose candidates, and each must be detected again in a crop that is centered on it.
 * bench/tiling.py validates the constants. `input_size` is the longer side of the model's input.
 */
#pragma once

#include "inference/tiles.h"

bool large_image_needs_tiles(gint64 pixel_count, int input_size);
int large_image_get_min_tile_size(int input_size);
/* That minimum, or more if it would make too many tiles. */
int large_image_choose_tile_size(const image *input, int input_size);

/* The whole image's detections, merged with the verified candidates. The caller owns the result. */
detection_result *large_image_detect(const struct tiled_input *input, struct detect_options options,
                                     GError **error);
