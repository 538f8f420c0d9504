#include "train/error_list.h"

#include "eval/coco.h"
#include "models/classify.h"

#include <math.h>

/* An entry lists detections below the threshold too, so that a reader can try another one. */
enum { MAX_LISTED_DETECTIONS = 50 };
static const float MIN_LISTED_SCORE = 0.02F;

static const double MIN_MASK_IOU = 0.5;

struct entry {
    guint item_index;
    double severity; /* 0 if the prediction is correct */
    struct box_errors box_errors;
    float *probabilities; /* a classifier's */
    GArray *detections;   /* a detector's, with: */
    float image_score;
    double mask_iou; /* NAN without a mask */
};

struct error_list {
    const training_dataset *dataset;
    struct entry *entries; /* one for each item */
};

error_list *error_list_new(const training_dataset *dataset)
{
    error_list *list = g_new(error_list, 1);
    *list = (error_list){dataset, g_new0(struct entry, dataset->items->len)};
    return list;
}

void error_list_free(error_list *list)
{
    for (guint i = 0; i < list->dataset->items->len; i++) {
        g_free(list->entries[i].probabilities);
        g_clear_pointer(&list->entries[i].detections, g_array_unref);
    }
    g_free(list->entries);
    g_free(list);
}

void error_list_add_classification(error_list *list, guint index, const float *probabilities)
{
    const model_config *config = list->dataset->model_config;
    int label = training_dataset_get_item(list->dataset, index)->sample.label;
    if (label == NO_LABEL || classify_get_argmax(config, probabilities) == label)
        return;
    list->entries[index] = (struct entry){
        .item_index = index,
        .severity = 1 - probabilities[label],
        .probabilities = g_memdup2(probabilities, config->class_count * sizeof *probabilities)};
}

/* Over the classes that the model segments and the dataset labels. NAN if neither mask has any. */
static double compute_mask_iou(const model_config *config, const struct class_map *map,
                               const mask *expected, const mask *actual)
{
    bool is_scored[256] = {0}; /* by mask value */
    for (int class = 0; class < config->class_count; class++)
        is_scored[class + 1] = map->is_class_labeled[class] && config->mask_channel[class];
    double intersection = 0, union_size = 0;
    for (gsize i = 0; i < (gsize)expected->width * expected->height; i++) {
        guint8 a = expected->values[i], b = actual->values[i];
        intersection += is_scored[a] && a == b;
        union_size += a != MASK_UNKNOWN && (is_scored[a] || is_scored[b]);
    }
    return union_size > 0 ? intersection / union_size : NAN;
}

void error_list_add_detection(error_list *list, guint index, const detection_result *result,
                              const mask *ground_truth_mask)
{
    const model_config *config = list->dataset->model_config;
    const struct dataset_item *item = training_dataset_get_item(list->dataset, index);
    struct entry entry = {.item_index = index, .image_score = result->image_score, .mask_iou = NAN};
    if (item->sample.boxes && config->has_boxes) {
        struct coco_image input = {item->sample.boxes, result->detections,
                                   item->class_map->is_class_labeled};
        entry.box_errors = count_box_errors(&input, config->class_count, config->min_score);
        entry.severity = entry.box_errors.severity;
    } else if (item->image_label != IMAGE_UNLABELED) {
        bool is_positive = item->image_label == IMAGE_POSITIVE;
        if ((result->image_score >= 0.5F) != is_positive)
            entry.severity = is_positive ? 1 - result->image_score : result->image_score;
    }
    if (ground_truth_mask)
        entry.mask_iou = compute_mask_iou(config, item->class_map, ground_truth_mask, result->mask);
    if (entry.mask_iou < MIN_MASK_IOU)
        entry.severity += 1 - entry.mask_iou;
    if (entry.severity > 0) {
        entry.detections = g_array_ref(result->detections);
        list->entries[index] = entry;
    }
}

static int compare_severity_descending(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->severity != b->severity)
        return a->severity < b->severity ? 1 : -1;
    return (a->item_index > b->item_index) - (a->item_index < b->item_index);
}

guint error_list_sort(error_list *list)
{
    guint item_count = list->dataset->items->len, error_count = 0;
    qsort(list->entries, item_count, sizeof *list->entries, compare_severity_descending);
    while (error_count < item_count && list->entries[error_count].severity > 0)
        error_count++;
    return error_count;
}

static json_t *serialize_classification(const struct entry *entry, const model_config *config)
{
    json_t *scores = json_object();
    for (int class = 0; class < config->class_count; class++)
        json_object_set_new(scores, config->classes[class],
                            json_float(entry->probabilities[class]));
    int best = classify_get_argmax(config, entry->probabilities);
    return json_pack("{s:s, s:o, s:o}", "label", config->classes[best], "score",
                     json_float(entry->probabilities[best]), "scores", scores);
}

static json_t *serialize_detection(const struct entry *entry, const model_config *config)
{
    json_t *detections = json_array();
    for (guint i = 0; i < MIN(entry->detections->len, MAX_LISTED_DETECTIONS); i++) {
        struct detection item = g_array_index(entry->detections, struct detection, i);
        if (item.score >= MIN(MIN_LISTED_SCORE, config->min_score))
            json_array_append_new(detections,
                                  json_pack("{s:s, s:o, s:o}", "label", config->classes[item.class],
                                            "score", json_float(item.score), "box",
                                            box_to_json(item.box)));
    }
    return json_pack("{s:o, s:o, s:o}", "fire_probability", json_float(entry->image_score),
                     "detections", detections, "mask_iou", json_float((float)entry->mask_iou));
}

json_t *error_list_entry_to_json(const error_list *list, guint position, char *const *dataset_refs)
{
    const model_config *config = list->dataset->model_config;
    const struct entry *entry = &list->entries[position];
    const struct dataset_item *item = training_dataset_get_item(list->dataset, entry->item_index);
    guint source = 0;
    g_ptr_array_find(list->dataset->class_maps, item->class_map, &source);
    json_auto_t *record = sample_to_json(&item->sample, config->classes);
    json_t *ground_truth =
        json_pack("{s:O, s:O, s:O}", "label", json_object_get(record, "label"), "boxes",
                  json_object_get(record, "boxes"), "mask", json_object_get(record, "mask"));
    json_t *prediction = entry->probabilities ? serialize_classification(entry, config)
                                              : serialize_detection(entry, config);
    return json_pack(
        "{s:i, s:s, s:I, s:s, s:s, s:i, s:i, s:o, s:i, s:i, s:o, s:o}", "rank", (int)position + 1,
        "dataset", dataset_refs[source], "number", (json_int_t)item->number, "name",
        item->sample.name, "image", item->sample.image, "width", item->sample.width, "height",
        item->sample.height, "severity", json_float((float)entry->severity), "false_positives",
        entry->box_errors.false_positives, "false_negatives", entry->box_errors.false_negatives,
        "ground_truth", ground_truth, "prediction", prediction);
}
