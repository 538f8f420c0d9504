#include "inference/predict.h"

#include "inference/large_image.h"
#include "models/architecture.h"
#include "models/classify.h"

void classification_result_free(classification_result *result)
{
    g_free(result->scores);
    g_free(result->tile_scores);
    g_free(result);
}

bool predict_check_architecture(struct predict_request request, enum model_task expected,
                                GError **error)
{
    enum model_task actual = request.model->config->task;
    return actual == expected ||
           fail(error, ERROR_INVALID_ARGUMENT, "%s is %s, but this needs %s", request.version,
                model_task_describe(actual), model_task_describe(expected));
}

static struct detect_options resolve_detect_options(const struct predict_request *request)
{
    const struct predict_options *requested = &request->options;
    struct detect_options options = detect_get_default_options(request->model->config);
    if (requested->size)
        options.size = requested->size;
    if (requested->has_min_score)
        options.min_score = requested->min_score;
    if (requested->has_iou)
        options.iou = requested->iou;
    options.joint = !requested->plain_nms;
    options.masks = requested->masks;
    return options;
}

/* Whether the request's detector will tile an image of this many pixels on its own. */
static bool tiles_automatically(const struct predict_request *request, gint64 pixel_count)
{
    const model_config *config = request->model->config;
    return request->options.tiles_large_images && config->has_boxes &&
           large_image_needs_tiles(pixel_count, config->size);
}

struct resolution predict_get_resolution(const struct predict_request *request)
{
    const model_config *config = request->model->config;
    int tile_size = request->options.tile;
    if (config->task != TASK_DETECT)
        return tiles_get_resolution(classify_get_resolution(config), tile_size, config->size);
    struct detect_options options = resolve_detect_options(request);
    struct resolution whole = detect_get_resolution(options);
    if (request->options.tiles_large_images &&
        tiles_automatically(request, image_estimate_decode(request->file, whole).full_pixel_count))
        tile_size = large_image_get_min_tile_size(options.size);
    return tiles_get_resolution(whole, tile_size, options.size);
}

gint64 predict_estimate_memory(const struct predict_request *request)
{
    /* Masks have a byte for each pixel: the image's own, and those of its overlapping tiles. */
    enum { TILED_MASK_BYTES_PER_PIXEL = 3, ACTIVATION_BYTES_PER_PIXEL = 64 };
    const struct predict_options *options = &request->options;
    struct decode_cost cost = image_estimate_decode(request->file, predict_get_resolution(request));
    gint64 mask_bytes = options->masks ? cost.full_pixel_count : 0;
    if (options->tile || tiles_automatically(request, cost.full_pixel_count))
        mask_bytes *= TILED_MASK_BYTES_PER_PIXEL;
    /* A thread already keeps the activations for the model's own size. */
    gint64 size = options->size > request->model->config->size ? options->size : 0;
    return cost.peak_bytes + mask_bytes + size * size * ACTIVATION_BYTES_PER_PIXEL;
}

image *predict_decode_image(const struct predict_request *request, GError **error)
{
    return image_decode(request->file, predict_get_resolution(request), error);
}

detection_result *predict_detect_image(const struct predict_request *request, const image *input,
                                       GError **error)
{
    if (!predict_check_architecture(*request, TASK_DETECT, error))
        return NULL;
    struct detect_options options = resolve_detect_options(request);
    struct tiled_input tiles = {request->model, input, .yield_point = request->yield_point};
    bool is_automatic =
        tiles_automatically(request, (gint64)input->full_width * input->full_height);
    int tile_size =
        is_automatic ? large_image_choose_tile_size(input, options.size) : request->options.tile;
    if (!tile_size)
        return model_detect(request->model, input, options, error);
    if (!tile_grid_init(&tiles.grid, input, tile_size, options.size, error))
        return NULL;
    return is_automatic ? large_image_detect(&tiles, options, error)
                        : tiles_detect(&tiles, options, error);
}

detection_result *predict_detect(const struct predict_request *request, GError **error)
{
    if (!predict_check_architecture(*request, TASK_DETECT, error))
        return NULL;
    if (request->pixels)
        return predict_detect_image(request, request->pixels, error);
    g_autoptr(image) input = predict_decode_image(request, error);
    return input ? predict_detect_image(request, input, error) : NULL;
}

classification_result *predict_classify(const struct predict_request *request, GError **error)
{
    if (!predict_check_architecture(*request, TASK_CLASSIFY, error))
        return NULL;
    g_autoptr(image) decoded = request->pixels ? NULL : predict_decode_image(request, error);
    const image *input = request->pixels ? request->pixels : decoded;
    g_autoptr(classification_result) result = g_new0(classification_result, 1);
    result->scores = g_new(float, request->model->config->class_count);
    if (!input || !model_classify(request->model, input, result->scores, error))
        return NULL;
    if (!request->options.tile)
        return g_steal_pointer(&result);

    if (!tile_grid_init(&result->grid, input, request->options.tile, request->model->config->size,
                        error))
        return NULL;
    struct tiled_input tiles = {request->model, input, result->grid,
                                .yield_point = request->yield_point};
    result->tile_scores = tiles_classify(&tiles, error);
    return result->tile_scores ? g_steal_pointer(&result) : NULL;
}
