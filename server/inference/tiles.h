/*
 * Tiled inference: the model sees each of a large image's overlapping squares as an image of its
 * own. Tiles run in parallel on the calling thread's OpenMP team. The caller owns each result.
 */
#pragma once

#include "models/detect.h"

/* The limit on the network inputs of all tiles together. */
enum { MAX_INPUT_MEGAPIXELS = 200 };

gint64 tiles_count(const image *input, int tile_size);

/* Tiles are numbered row by row, and are spread evenly from edge to edge. */
struct tile_grid {
    int image_width, image_height, tile_size; /* in pixels of the full-size image */
    int row_count, column_count;
};

/* Fails with ERROR_TOO_LARGE if, with each tile resized to `input_size`, it is too much work. */
bool tile_grid_init(struct tile_grid *grid, const image *input, int tile_size, int input_size,
                    GError **error);
struct box tile_grid_get_box(const struct tile_grid *grid, int index);
/* An array of struct box. */
GArray *tile_grid_list_boxes(const struct tile_grid *grid);
/* The whole image. */
struct box tile_grid_get_frame(const struct tile_grid *grid);

/* The resolution at which a tile still has `input_size` pixels; `whole` if `tile_size` is 0. */
struct resolution tiles_get_resolution(struct resolution whole, int tile_size, int input_size);

/* Called before each tile, on any thread of the team. It may block; false cancels the rest. */
struct yield_point {
    bool (*call)(void *context, GError **error); /* may be NULL */
    void *context;
};

struct tiled_input {
    const model *model;
    const image *image;
    struct tile_grid grid;
    struct yield_point yield_point;
};

/*
 * `views` is an array of struct box: parts of the image, in integer pixels. Returns a
 * detection_result for each, whose boxes are in the image's pixels and whose mask is the view's.
 */
GPtrArray *tiles_detect_views(const struct tiled_input *input, const GArray *views,
                              struct detect_options options, GError **error);

/* The objects in those `results`, as struct detection, best first. */
GArray *tiles_merge_detections(const GArray *views, const GPtrArray *results, struct box frame);

/* The last view is the whole image. Removes its result, and returns it with the others merged in.
 */
detection_result *tiles_merge_results(const GArray *views, GPtrArray *results);

/* The whole image's detections, merged with every tile's. */
detection_result *tiles_detect(const struct tiled_input *input, struct detect_options options,
                               GError **error);

/* Returns the scores, [tiles,classes]. */
float *tiles_classify(const struct tiled_input *input, GError **error);
