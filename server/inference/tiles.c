#include "inference/tiles.h"

#include "base/parallel.h"
#include "inference/tile_merge.h"
#include "models/classify.h"

#include <math.h>

enum { MAX_TILES = 400, MIN_TILE_SIZE = 64 };
static const double MIN_OVERLAP = 0.2;

struct resolution tiles_get_resolution(struct resolution whole, int tile_size, int input_size)
{
    whole.fraction = tile_size ? (float)input_size / (float)tile_size : 0;
    return whole;
}

static int count_tiles_along(int length, int tile_size)
{
    if (length <= tile_size)
        return 1;
    return 1 + (int)ceil((length - tile_size) / (tile_size * (1 - MIN_OVERLAP)));
}

gint64 tiles_count(const image *input, int tile_size)
{
    return (gint64)count_tiles_along(input->full_width, tile_size) *
           count_tiles_along(input->full_height, tile_size);
}

bool tile_grid_init(struct tile_grid *grid, const image *input, int tile_size, int input_size,
                    GError **error)
{
    if (tile_size < MIN_TILE_SIZE)
        return fail(error, ERROR_INVALID_ARGUMENT, "'tile' must be 0 or at least %d, not %d",
                    MIN_TILE_SIZE, tile_size);
    *grid = (struct tile_grid){.image_width = input->full_width,
                               .image_height = input->full_height,
                               .tile_size = tile_size,
                               .row_count = count_tiles_along(input->full_height, tile_size),
                               .column_count = count_tiles_along(input->full_width, tile_size)};
    gint64 tile_count = tiles_count(input, tile_size);
    if (tile_count > MAX_TILES)
        return fail(error, ERROR_TOO_LARGE,
                    "the image would have %d by %d tiles, over the limit of %d; raise 'tile'",
                    grid->column_count, grid->row_count, MAX_TILES);
    double megapixels = (double)tile_count * input_size * input_size / 1e6;
    return megapixels <= MAX_INPUT_MEGAPIXELS ||
           fail(error, ERROR_TOO_LARGE,
                "%d tiles at size %d are %.0f megapixels of input, over the limit of %d; raise "
                "'tile' or lower 'size'",
                (int)tile_count, input_size, megapixels, MAX_INPUT_MEGAPIXELS);
}

static int count_tiles(const struct tile_grid *grid)
{
    return grid->row_count * grid->column_count;
}

struct box tile_grid_get_box(const struct tile_grid *grid, int index)
{
    int width = MIN(grid->tile_size, grid->image_width);
    int height = MIN(grid->tile_size, grid->image_height);
    gint64 column = index % grid->column_count, row = index / grid->column_count;
    gint64 x = (grid->image_width - width) * column / MAX(grid->column_count - 1, 1);
    gint64 y = (grid->image_height - height) * row / MAX(grid->row_count - 1, 1);
    return (struct box){(float)x, (float)y, (float)(x + width), (float)(y + height)};
}

static bool call_yield_point(const struct tiled_input *input, GError **error)
{
    return !input->yield_point.call || input->yield_point.call(input->yield_point.context, error);
}

GArray *tile_grid_list_boxes(const struct tile_grid *grid)
{
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(struct box));
    for (int i = 0; i < count_tiles(grid); i++) {
        struct box box = tile_grid_get_box(grid, i);
        g_array_append_val(boxes, box);
    }
    return boxes;
}

struct box tile_grid_get_frame(const struct tile_grid *grid)
{
    return (struct box){0, 0, (float)grid->image_width, (float)grid->image_height};
}

struct tiled_detection {
    const struct tiled_input *input;
    const GArray *views;
    struct detect_options options;
    GPtrArray *results;
};

static bool detect_view(void *context, guint index, GError **error)
{
    struct tiled_detection *job = context;
    const struct tiled_input *input = job->input;
    if (!call_yield_point(input, error))
        return false;
    struct box view = g_array_index(job->views, struct box, index);
    bool is_whole = box_area(view) == box_area(tile_grid_get_frame(&input->grid));
    g_autoptr(image) crop = is_whole ? NULL : image_crop(input->image, box_to_region(view));
    detection_result *result =
        model_detect(input->model, crop ? crop : input->image, job->options, error);
    for (guint i = 0; result && i < result->detections->len; i++) {
        struct box *box = &g_array_index(result->detections, struct detection, i).box;
        *box = box_translate(*box, view.x_min, view.y_min);
    }
    job->results->pdata[index] = result;
    return result != NULL;
}

static void free_result(void *result)
{
    if (result)
        detection_result_free(result);
}

GPtrArray *tiles_detect_views(const struct tiled_input *input, const GArray *views,
                              struct detect_options options, GError **error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(free_result);
    g_ptr_array_set_size(results, (int)views->len);
    struct tiled_detection job = {input, views, options, results};
    return parallel_for(views->len, detect_view, &job, error) ? g_steal_pointer(&results) : NULL;
}

static void paste_mask(mask *whole, const mask *tile, struct box tile_box)
{
    for (gsize y = 0; y < (gsize)tile->height; y++) {
        guint8 *row =
            whole->values + (y + (gsize)tile_box.y_min) * whole->width + (gsize)tile_box.x_min;
        const guint8 *values = tile->values + y * tile->width;
        for (int x = 0; x < tile->width; x++)
            row[x] = values[x] == MASK_BACKGROUND ? row[x] : values[x];
    }
}

GArray *tiles_merge_detections(const GArray *views, const GPtrArray *results, struct box frame)
{
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct tile_detection));
    for (guint i = 0; i < views->len; i++) {
        const GArray *detections = ((const detection_result *)results->pdata[i])->detections;
        for (guint d = 0; d < detections->len; d++) {
            struct tile_detection candidate = {g_array_index(detections, struct detection, d),
                                               g_array_index(views, struct box, i)};
            g_array_append_val(candidates, candidate);
        }
    }
    return tile_merge_detections(candidates, frame);
}

detection_result *tiles_merge_results(const GArray *views, GPtrArray *results)
{
    guint last = views->len - 1;
    GArray *merged = tiles_merge_detections(views, results, g_array_index(views, struct box, last));
    detection_result *whole = g_ptr_array_steal_index(results, last);
    g_array_unref(whole->detections);
    whole->detections = merged;
    for (guint i = 0; i < last; i++) {
        const detection_result *result = results->pdata[i];
        whole->image_score = MAX(whole->image_score, result->image_score);
        if (result->mask)
            paste_mask(whole->mask, result->mask, g_array_index(views, struct box, i));
    }
    return whole;
}

detection_result *tiles_detect(const struct tiled_input *input, struct detect_options options,
                               GError **error)
{
    if (count_tiles(&input->grid) == 1)
        return model_detect(input->model, input->image, options, error);
    g_autoptr(GArray) views = tile_grid_list_boxes(&input->grid);
    struct box frame = tile_grid_get_frame(&input->grid);
    g_array_append_val(views, frame);
    g_autoptr(GPtrArray) results = tiles_detect_views(input, views, options, error);
    return results ? tiles_merge_results(views, results) : NULL;
}

struct tiled_classification {
    const struct tiled_input *input;
    float *scores; /* [tiles,classes] */
};

static bool classify_tile(void *context, guint index, GError **error)
{
    struct tiled_classification *job = context;
    if (!call_yield_point(job->input, error))
        return false;
    const model *m = job->input->model;
    struct box box = tile_grid_get_box(&job->input->grid, (int)index);
    g_autoptr(image) tile = image_crop(job->input->image, box_to_region(box));
    return model_classify(m, tile, job->scores + (gsize)index * m->config->class_count, error);
}

float *tiles_classify(const struct tiled_input *input, GError **error)
{
    int tile_count = count_tiles(&input->grid);
    g_autofree float *scores = g_new(float, (gsize)tile_count * input->model->config->class_count);
    struct tiled_classification job = {input, scores};
    if (!parallel_for((guint)tile_count, classify_tile, &job, error))
        return NULL;
    return g_steal_pointer(&scores);
}
