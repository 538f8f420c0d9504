#include "cameras/response.h"

#include "inference/predict_json.h"

static json_t *serialize_detection(const detection_result *result, guint index,
                                   struct named_model source)
{
    struct detection detection = g_array_index(result->detections, struct detection, index);
    json_t *json = detection_to_json(detection, source.model->config);
    json_object_set_new(json, "model", json_string(source.version));
    return json;
}

/* Below any threshold if there is no such detection. */
static float get_score(const detection_result *result, guint index)
{
    return result && index < result->detections->len
               ? g_array_index(result->detections, struct detection, index).score
               : -1;
}

json_t *frame_result_to_json(const frame_result *result, const struct frame_detector *detector,
                             const camera_config *config)
{
    struct named_model single_image = {detector->request.model, detector->request.version};
    const detection_result *single = result->detection;
    json_t *json = detection_result_to_json(single, single_image.model, single_image.version);
    if (!result->change)
        return json;

    const detection_result *changes = result->change->detection;
    float min_score =
        frame_detector_get_thresholds(detector, config, config->sensitivity).camera_model;
    json_t *merged = json_array();
    guint single_index = 0, change_index = 0;
    while (single_index < single->detections->len ||
           get_score(changes, change_index) >= min_score) {
        bool is_change =
            get_score(changes, change_index) >= MAX(min_score, get_score(single, single_index));
        json_array_append_new(
            merged, is_change ? serialize_detection(changes, change_index++, detector->camera_model)
                              : serialize_detection(single, single_index++, single_image));
    }
    /* The camera model's image score suits one crop, and would be high somewhere in most frames. */
    float probability = MAX(single->image_score, change_index ? changes->image_score : 0);
    json_object_update_new(json, json_pack("{s:s, s:o, s:o, s:b}", "model",
                                           detector->camera_model.version, "detections", merged,
                                           "fire_probability", json_float(probability),
                                           "has_background", changes != NULL));
    return json;
}
