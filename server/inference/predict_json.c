#include "inference/predict_json.h"

#include "dataset/sample.h"
#include "models/classify.h"

static enum explain_method parse_explain_method(const char *name)
{
    static const char *const names[] = {[EXPLAIN_GRAD_CAM] = "grad_cam",
                                        [EXPLAIN_GUIDED_GRAD_CAM] = "guided_grad_cam",
                                        [EXPLAIN_EIGEN_CAM] = "eigen_cam"};
    for (enum explain_method method = EXPLAIN_GRAD_CAM; method < G_N_ELEMENTS(names); method++)
        if (g_strcmp0(name, names[method]) == 0)
            return method;
    return EXPLAIN_DEFAULT;
}

struct predict_options predict_options_from_json(const json_t *parameters)
{
    return (struct predict_options){
        .size = (int)json_get_integer(parameters, "size"),
        .tile = (int)json_get_integer(parameters, "tile"),
        .tiles_large_images =
            !json_object_get(parameters, "tile") && !json_object_get(parameters, "size"),
        .has_min_score = json_object_get(parameters, "min_score") != NULL,
        .min_score = (float)json_get_number(parameters, "min_score"),
        .has_iou = json_object_get(parameters, "iou") != NULL,
        .iou = (float)json_get_number(parameters, "iou"),
        .plain_nms = json_field_is(parameters, "nms", "plain"),
        .masks = json_get_boolean(parameters, "masks"),
        .method = parse_explain_method(json_get_string(parameters, "method")),
        .label = json_get_string(parameters, "label"),
    };
}

json_t *detection_to_json(struct detection detection, const model_config *config)
{
    json_t *mask_ratio = detection.mask_ratio < 0 ? json_null() : json_float(detection.mask_ratio);
    return json_pack("{s:s, s:o, s:o, s:o, s:o}", "label", config->classes[detection.class],
                     "score", json_float(detection.score), "confidence",
                     json_float(detection.confidence), "mask_ratio", mask_ratio, "box",
                     box_to_json(detection.box));
}

json_t *detection_result_to_json(const detection_result *result, const model *m,
                                 const char *version)
{
    json_t *detections = json_array();
    for (guint i = 0; i < result->detections->len; i++) {
        struct detection detection = g_array_index(result->detections, struct detection, i);
        json_array_append_new(detections, detection_to_json(detection, m->config));
    }
    return json_pack("{s:s, s:i, s:i, s:o, s:o}", "model", version, "width", result->width,
                     "height", result->height, "fire_probability", json_float(result->image_score),
                     "detections", detections);
}

static json_t *masks_to_json(const detection_result *result, const model_config *config)
{
    json_t *masks = json_array();
    for (int class = 0; class < config->class_count; class++) {
        if (!config->mask_channel[class])
            continue;
        g_autofree char *counts = mask_encode_rle(result->mask, (guint8)(class + 1));
        json_array_append_new(masks,
                              json_pack("{s:s, s:[ii], s:s}", "label", config->classes[class],
                                        "size", result->height, result->width, "counts", counts));
    }
    return masks;
}

json_t *predict_detection_json(const struct predict_request *request, GError **error)
{
    g_autoptr(detection_result) result = predict_detect(request, error);
    if (!result)
        return NULL;
    json_t *json = detection_result_to_json(result, request->model, request->version);
    if (request->options.masks)
        json_object_set_new(json, "masks", masks_to_json(result, request->model->config));
    return json;
}

static json_t *scores_to_json(const float *scores, const model_config *config)
{
    json_t *by_class = json_object();
    for (int class = 0; class < config->class_count; class++)
        json_object_set_new(by_class, config->classes[class], json_float(scores[class]));
    int best = classify_get_argmax(config, scores);
    return json_pack("{s:s, s:o, s:o}", "label", config->classes[best], "score",
                     json_float(scores[best]), "scores", by_class);
}

static json_t *grid_to_json(const classification_result *result, const model_config *config)
{
    json_t *rows = json_array();
    for (int row = 0; row < result->grid.row_count; row++) {
        json_t *cells = json_array();
        for (int column = 0; column < result->grid.column_count; column++) {
            int index = row * result->grid.column_count + column;
            json_t *cell =
                scores_to_json(result->tile_scores + (gsize)index * config->class_count, config);
            json_object_set_new(cell, "box", box_to_json(tile_grid_get_box(&result->grid, index)));
            json_array_append_new(cells, cell);
        }
        json_array_append_new(rows, cells);
    }
    return rows;
}

json_t *predict_classification_json(const struct predict_request *request, GError **error)
{
    g_autoptr(classification_result) result = predict_classify(request, error);
    if (!result)
        return NULL;
    json_t *json = json_pack("{s:s}", "model", request->version);
    json_object_update_new(json, scores_to_json(result->scores, request->model->config));
    if (result->tile_scores)
        json_object_set_new(json, "grid", grid_to_json(result, request->model->config));
    return json;
}
