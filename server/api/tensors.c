#include "api/tensors.h"

#include "dataset/sample.h"
#include "models/classify.h"

enum { VARIABLE_LENGTH = -1 };

/* `row_length` is 0 for a vector. Takes ownership of `data`, which may be NULL. */
static json_t *create_tensor(const char *name, const char *datatype, int length, int row_length,
                             json_t *data)
{
    json_t *shape = row_length ? json_pack("[ii]", length, row_length) : json_pack("[i]", length);
    return json_pack("{s:s, s:s, s:o, s:o*}", "name", name, "datatype", datatype, "shape", shape,
                     "data", data);
}

/* Each output's `data`; all NULL when describing a model. */
struct detector_data {
    json_t *boxes, *scores, *labels, *fire_probability;
};

static json_t *create_detector_outputs(int count, struct detector_data data)
{
    return json_pack("[oooo]", create_tensor("boxes", "FP32", count, 4, data.boxes),
                     create_tensor("scores", "FP32", count, 0, data.scores),
                     create_tensor("labels", "BYTES", count, 0, data.labels),
                     create_tensor("fire_probability", "FP32", 1, 0, data.fire_probability));
}

static json_t *create_classifier_outputs(int class_count, json_t *label, json_t *scores)
{
    return json_pack("[oo]", create_tensor("label", "BYTES", 1, 0, label),
                     create_tensor("scores", "FP32", class_count, 0, scores));
}

json_t *tensors_describe_outputs(const model_config *config)
{
    if (config->task == TASK_DETECT)
        return create_detector_outputs(VARIABLE_LENGTH, (struct detector_data){0});
    if (config->task == TASK_CLASSIFY)
        return create_classifier_outputs(config->class_count, NULL, NULL);
    return json_array();
}

/* The coordinates are rounded as in /v1/detect, and ordered x_min, y_min, x_max, y_max. */
static void append_box(json_t *data, struct box box)
{
    json_auto_t *coordinates = box_to_json(box);
    const char *name;
    json_t *coordinate;
    json_object_foreach (coordinates, name, coordinate)
        json_array_append(data, coordinate);
}

json_t *tensors_from_detection(const detection_result *result, const model_config *config)
{
    struct detector_data data = {json_array(), json_array(), json_array(),
                                 json_pack("[o]", json_float(result->image_score))};
    for (guint i = 0; i < result->detections->len; i++) {
        struct detection detection = g_array_index(result->detections, struct detection, i);
        append_box(data.boxes, detection.box);
        json_array_append_new(data.scores, json_float(detection.score));
        json_array_append_new(data.labels, json_string(config->classes[detection.class]));
    }
    return create_detector_outputs((int)result->detections->len, data);
}

json_t *tensors_from_classification(const classification_result *result, const model_config *config)
{
    json_t *scores = json_array();
    for (int class = 0; class < config->class_count; class++)
        json_array_append_new(scores, json_float(result->scores[class]));
    const char *label = config->classes[classify_get_argmax(config, result->scores)];
    return create_classifier_outputs(config->class_count, json_pack("[s]", label), scores);
}

json_t *tensors_select(json_t *tensors, const json_t *requested, GError **error)
{
    if (!json_array_size(requested))
        return json_incref(tensors);
    json_auto_t *by_name = json_object(), *selected = json_array();
    size_t i;
    json_t *item;
    json_array_foreach (tensors, i, item)
        json_object_set(by_name, json_get_string(item, "name"), item);
    json_array_foreach (requested, i, item) {
        const char *name = json_get_string(item, "name");
        if (json_array_append(selected, json_object_get(by_name, name)) == 0)
            continue;
        g_autofree char *names = json_list_names(by_name);
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "there is no output '%.80s'; this model has %s", name, names);
    }
    return json_incref(selected);
}
