#include "inference/large_image.h"

#include <math.h>

enum {
    MAX_CAMERA_PIXELS = 9 * 1000 * 1000, /* a 4K frame has fewer */
    MIN_TILE_SIZE = 640,
    MAX_TILES = 200,
    MAX_CANDIDATES = 100,
    MIN_CROP_SIDE = 160,
};

/* A crop's side, as a multiple of its candidate's longer side. */
static const float CROP_SCALE = 2;
/* Candidates of one class that overlap by more than this share a crop. */
static const float MAX_CANDIDATE_OVERLAP = 0.2F;

struct verification_rule {
    float candidate_fraction; /* of the model's `min_score`, which a tile's detection must reach */
    float min_image_score;    /* of the crop, if the model has a trained classification head */
};

/* The segmentation head already rejects most false flames. */
static const struct verification_rule SEGMENTED_FIRE_RULE = {0.1F, 0.5F};
static const struct verification_rule OTHER_CLASS_RULE = {1, 0.98F};

int large_image_get_min_tile_size(int input_size)
{
    return MAX(2 * input_size, MIN_TILE_SIZE);
}

bool large_image_needs_tiles(gint64 pixel_count, int input_size)
{
    gint64 tile_size = large_image_get_min_tile_size(input_size);
    return pixel_count > MAX(MAX_CAMERA_PIXELS, 2 * tile_size * tile_size);
}

int large_image_choose_tile_size(const image *input, int input_size)
{
    double megapixels_per_tile = (double)input_size * input_size / 1e6;
    double max_count = MIN(MAX_TILES, MAX_INPUT_MEGAPIXELS / megapixels_per_tile);
    int tile_size = large_image_get_min_tile_size(input_size);
    while ((double)tiles_count(input, tile_size) > max_count)
        tile_size += tile_size / 8;
    return tile_size;
}

static struct verification_rule get_rule(const model_config *config, int class)
{
    bool is_fire = g_ascii_strcasecmp(config->classes[class], "fire") == 0;
    return is_fire && config->mask_channel[class] ? SEGMENTED_FIRE_RULE : OTHER_CLASS_RULE;
}

static void remove_weak_candidates(GArray *detections, const model_config *config)
{
    for (guint i = detections->len; i-- > 0;) {
        struct detection detection = g_array_index(detections, struct detection, i);
        if (detection.score <
            get_rule(config, detection.class).candidate_fraction * config->min_score)
            g_array_remove_index(detections, i);
    }
}

/* Returns an array of struct detection, best first. */
static GArray *find_candidates(const struct tiled_input *input, struct detect_options options,
                               GError **error)
{
    const model_config *config = input->model->config;
    options.min_score = SEGMENTED_FIRE_RULE.candidate_fraction * config->min_score;
    options.masks = false;
    g_autoptr(GArray) tiles = tile_grid_list_boxes(&input->grid);
    g_autoptr(GPtrArray) results = tiles_detect_views(input, tiles, options, error);
    if (!results)
        return NULL;
    for (guint i = 0; i < results->len; i++)
        remove_weak_candidates(((detection_result *)results->pdata[i])->detections, config);
    GArray *candidates = tiles_merge_detections(tiles, results, tile_grid_get_frame(&input->grid));
    apply_nms(candidates, 0, MAX_CANDIDATE_OVERLAP);
    keep_top_k(candidates, MAX_CANDIDATES);
    return candidates;
}

/* A square around `box`, moved and cut to fit inside `frame`. */
static struct box choose_crop(struct box box, struct box frame)
{
    float side = ceilf(MAX(CROP_SCALE * MAX(box_width(box), box_height(box)), MIN_CROP_SIDE));
    float width = MIN(side, frame.x_max), height = MIN(side, frame.y_max);
    float x = CLAMP(roundf((box.x_min + box.x_max - width) / 2), 0, frame.x_max - width);
    float y = CLAMP(roundf((box.y_min + box.y_max - height) / 2), 0, frame.y_max - height);
    return (struct box){x, y, x + width, y + height};
}

/*
 * Leaves in the crop's `result` only its best detection of `candidate`. Without one, it adds
 * nothing to the image, neither to the image score nor to the mask.
 */
static void verify_candidate(detection_result *result, struct detection candidate,
                             const model_config *config)
{
    bool is_positive = !has_trained_image_head(config) ||
                       result->image_score >= get_rule(config, candidate.class).min_image_score;
    for (guint i = 0; is_positive && i < result->detections->len; i++) {
        struct detection detection = g_array_index(result->detections, struct detection, i);
        if (detection.class == candidate.class && detection.score >= config->min_score &&
            box_iou(detection.box, candidate.box) > 0) {
            g_array_index(result->detections, struct detection, 0) = detection;
            g_array_set_size(result->detections, 1);
            return;
        }
    }
    g_array_set_size(result->detections, 0);
    result->image_score = 0;
    g_clear_pointer(&result->mask, mask_free);
}

detection_result *large_image_detect(const struct tiled_input *input, struct detect_options options,
                                     GError **error)
{
    g_autoptr(GArray) candidates = find_candidates(input, options, error);
    if (!candidates)
        return NULL;
    struct box frame = tile_grid_get_frame(&input->grid);
    g_autoptr(GArray) views = g_array_new(FALSE, FALSE, sizeof(struct box));
    for (guint i = 0; i < candidates->len; i++) {
        struct box crop = choose_crop(g_array_index(candidates, struct detection, i).box, frame);
        g_array_append_val(views, crop);
    }
    g_array_append_val(views, frame);
    g_autoptr(GPtrArray) results = tiles_detect_views(input, views, options, error);
    if (!results)
        return NULL;
    for (guint i = 0; i < candidates->len; i++)
        verify_candidate(results->pdata[i], g_array_index(candidates, struct detection, i),
                         input->model->config);
    return tiles_merge_results(views, results);
}
