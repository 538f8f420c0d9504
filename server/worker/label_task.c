/* The label job: publishes a copy of a dataset in which a model labels what no person has. */
#include "base/names.h"
#include "models/classify.h"
#include "models/detect.h"
#include "worker/dataset_rewrite.h"
#include "worker/inputs.h"
#include "worker/reporter.h"
#include "worker/tasks.h"

struct labeler {
    const model *model;
    const char *model_ref;
    float min_score;
    int labeled_count; /* atomic */
};

/* The uncertainty is 1 less the margin between the two highest probabilities. */
static bool classify_sample(const struct labeler *labeler, json_t *record, GBytes *file,
                            float *uncertainty, GError **error)
{
    const model_config *config = labeler->model->config;
    g_autoptr(image) decoded = image_decode(file, classify_get_resolution(config), error);
    float scores[MAX_CLASSES], runner_up = 0;
    if (!decoded || !model_classify(labeler->model, decoded, scores, error))
        return false;
    int best = classify_get_argmax(config, scores);
    for (int class = 0; class < config->class_count; class++)
        if (class != best)
            runner_up = MAX(runner_up, scores[class]);
    *uncertainty = 1 - (scores[best] - runner_up);
    json_object_set_new(record, "label", json_string(config->classes[best]));
    return true;
}

/* The uncertainty is that of the least certain detection: 1 at the threshold, 0 at 0 and at 1. */
static bool detect_sample(const struct labeler *labeler, json_t *record, GBytes *file,
                          float *uncertainty, GError **error)
{
    const model_config *config = labeler->model->config;
    float threshold = labeler->min_score;
    struct detect_options options = detect_get_default_options(config);
    options.min_score = threshold / 20;
    g_autoptr(image) decoded = image_decode(file, detect_get_resolution(options), error);
    g_autoptr(detection_result) result =
        decoded ? model_detect(labeler->model, decoded, options, error) : NULL;
    if (!result)
        return false;
    json_t *boxes = json_array();
    for (guint i = 0; i < result->detections->len; i++) {
        struct detection item = g_array_index(result->detections, struct detection, i);
        float closeness =
            item.score <= threshold ? item.score / threshold : (1 - item.score) / (1 - threshold);
        *uncertainty = MAX(*uncertainty, closeness);
        if (item.score >= threshold &&
            clip_label_box(&item.box, result->width, result->height, NULL))
            json_array_append_new(boxes,
                                  json_pack("{s:s, s:o}", "label", config->classes[item.class],
                                            "box", box_to_json(item.box)));
    }
    json_object_set_new(record, "boxes", boxes);
    return true;
}

static GBytes *label_sample(void *context, json_t *record, GBytes *file, GError **error)
{
    struct labeler *labeler = context;
    bool is_detector = labeler->model->config->task == TASK_DETECT;
    bool has_label = !json_is_null(json_object_get(record, is_detector ? "boxes" : "label"));
    if (has_label && !json_get_string(record, "labeled_by"))
        return g_bytes_ref(file);

    float uncertainty = 0;
    bool succeeded = is_detector ? detect_sample(labeler, record, file, &uncertainty, error)
                                 : classify_sample(labeler, record, file, &uncertainty, error);
    if (!succeeded)
        return NULL;
    json_object_set_new(record, "labeled_by", json_string(labeler->model_ref));
    json_object_set_new(record, "uncertainty", json_float(uncertainty));
    g_atomic_int_inc(&labeler->labeled_count);
    return g_bytes_ref(file);
}

static void add_classes(json_t *stats, const char *list_key, char *const *classes)
{
    g_auto(GStrv) names = json_to_strv(json_object_get(stats, list_key));
    for (int i = 0; i < names_count(classes); i++)
        names_add(&names, classes[i]);
    json_object_set_new(stats, list_key, json_from_strv(names));
}

bool task_label(const struct run_claim *claim, GError **error)
{
    const char *model_ref = json_get_string(claim->settings, "model");
    const char *dataset_ref = json_get_string(claim->settings, "dataset");
    g_autoptr(model) m = fetch_model(model_ref, error);
    json_auto_t *stats = m ? fetch_dataset_stats(dataset_ref, error) : NULL;
    if (!stats)
        return false;
    add_classes(stats, "classes", m->config->classes);
    if (m->config->task == TASK_DETECT) {
        add_classes(stats, "located_classes", m->config->classes);
        /* The exporter reads the splits only to learn whether any sample has known boxes. */
        json_object_set_new(stats, "splits", json_pack("{s:{s:i}}", "train", "boxes", 1));
    }

    struct labeler labeler = {.model = m,
                              .model_ref = model_ref,
                              .min_score = (float)json_get_number(claim->settings, "min_score")};
    g_autoptr(GBytes) archive = rewrite_dataset(
        (struct dataset_rewrite){dataset_ref, stats, label_sample, &labeler}, error);
    if (archive && !labeler.labeled_count)
        return fail(
            error, ERROR_INVALID_ARGUMENT,
            "every image in dataset '%s' already has labels, and a model's never replace them",
            dataset_ref);
    return reporter_publish("dataset", archive, error);
}
