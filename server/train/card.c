#include "train/card.h"

#include "base/names.h"
#include "eval/confusion.h"

#include <math.h>

static const float LOWEST_MIN_SCORE = 0.05F, HIGHEST_MIN_SCORE = 0.5F;

/* A value is fitted only to at least this many images on each side of its decision. */
enum { MIN_CALIBRATION_IMAGES = 8 };

void card_set_metrics(json_t *card, const metrics *scores)
{
    json_object_set_new(card, "metrics", metrics_to_json(scores));
}

metrics *card_get_metrics(const json_t *card)
{
    return metrics_from_json(json_object_get(card, "metrics"));
}

void card_set_best_epoch(json_t *card, int epoch)
{
    json_object_set_new(card, "best_epoch", json_integer(epoch));
}

void card_add_warning(json_t *card, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!json_is_array(json_object_get(card, "warnings")))
        json_object_set_new(card, "warnings", json_array());
    json_array_append_new(json_object_get(card, "warnings"), json_text(text));
}

void card_set_calibrated_value(json_t *card, const char *key, float value, const char *source)
{
    json_object_set_new(card, key, json_float(value));
    if (!json_is_object(json_object_get(card, "calibration")))
        json_object_set_new(card, "calibration", json_object());
    json_object_set_new(json_object_get(card, "calibration"), key, json_string(source));
}

static bool supports_temperature(const metrics *scores)
{
    confusion *matrix = scores->labels.confusion;
    int supported_count = 0;
    for (int actual = 0; matrix && actual < matrix->class_count; actual++) {
        gint64 image_count = 0;
        for (int predicted = 0; predicted < matrix->class_count; predicted++)
            image_count += *confusion_cell(matrix, actual, predicted);
        supported_count += image_count >= MIN_CALIBRATION_IMAGES;
    }
    return supported_count >= 2 && !isnan(scores->calibration.best_temperature);
}

void card_calibrate_temperature(json_t *card, struct calibration_inputs inputs)
{
    if (inputs.config->task == TASK_STYLIZE)
        return;
    /* A detector's temperature scales another logit if it has no classification head. */
    bool can_inherit =
        inputs.parent && inputs.parent->has_image_head == inputs.config->has_image_head;
    if (inputs.validation && supports_temperature(inputs.scores))
        card_set_calibrated_value(card, "temperature",
                                  (float)inputs.scores->calibration.best_temperature, "fitted");
    else if (can_inherit)
        card_set_calibrated_value(card, "temperature", inputs.parent->temperature, "inherited");
    else
        card_set_calibrated_value(card, "temperature", 1, "default");
}

/*
 * One threshold serves all classes, so each needs ground truth. Without negative images, nothing
 * measures what a low threshold costs in false alerts.
 */
static bool supports_min_score(const training_dataset *validation, const metrics *scores)
{
    int positive_count = 0, negative_count = 0;
    for (guint i = 0; i < validation->items->len; i++) {
        const GArray *boxes = training_dataset_get_item(validation, i)->sample.boxes;
        positive_count += boxes && boxes->len;
        negative_count += boxes && !boxes->len;
    }
    for (int class = 0; class < names_count(scores->classes); class++)
        if (!scores->by_class[class].has_curve)
            return false;
    return MIN(positive_count, negative_count) >= MIN_CALIBRATION_IMAGES &&
           !isnan(scores->boxes.best_min_score);
}

void card_calibrate_min_score(json_t *card, struct calibration_inputs inputs)
{
    if (inputs.config->task != TASK_DETECT)
        return;
    if (inputs.validation && supports_min_score(inputs.validation, inputs.scores)) {
        float min_score = floorf((float)inputs.scores->boxes.best_min_score * 100) / 100;
        min_score = CLAMP(min_score, LOWEST_MIN_SCORE, HIGHEST_MIN_SCORE);
        card_set_calibrated_value(card, "min_score", min_score, "fitted");
    } else if (inputs.parent) {
        card_set_calibrated_value(card, "min_score", inputs.parent->min_score, "inherited");
    } else {
        card_set_calibrated_value(card, "min_score", inputs.config->min_score, "default");
    }
}

struct comparison {
    json_t *worse_scores;
    GString *details;
};

/* `sign` is 1 where higher is better, else -1. A score that either model lacks is skipped. */
static void compare_score(struct comparison *c, const char *name, double value, double parent_value,
                          int sign)
{
    if (!(sign * (parent_value - value) > 1e-9))
        return;
    json_array_append_new(c->worse_scores, json_string(name));
    g_string_append_printf(c->details, "%s%s went from %.3f to %.3f", c->details->len ? ", " : "",
                           name, parent_value, value);
}

static void compare_boxes(struct comparison *c, const metrics *scores, const metrics *parent)
{
    bool has_same_ground_truth = true;
    for (int class = 0; class < names_count(scores->classes); class++)
        has_same_ground_truth &= isnan(scores->by_class[class].boxes.ap50) ||
                                 names_find(parent->classes, scores->classes[class]) >= 0;
    if (has_same_ground_truth)
        compare_score(c, "ap50", scores->boxes.mean.ap50, parent->boxes.mean.ap50, 1);
    for (int class = 0; class < names_count(scores->classes); class++) {
        int parent_class = names_find(parent->classes, scores->classes[class]);
        g_autofree char *name = g_strdup_printf("classes.%s.ap50", scores->classes[class]);
        if (parent_class >= 0)
            compare_score(c, name, scores->by_class[class].boxes.ap50,
                          parent->by_class[parent_class].boxes.ap50, 1);
    }
}

void card_set_baseline(json_t *card, const char *parent_ref, const json_t *parent_metrics)
{
    g_autoptr(metrics) scores = card_get_metrics(card), parent = metrics_from_json(parent_metrics);
    g_autoptr(GString) details = g_string_new(NULL);
    struct comparison c = {json_array(), details};
    compare_boxes(&c, scores, parent);
    compare_score(&c, "iou", scores->pixels.iou, parent->pixels.iou, 1);
    compare_score(&c, "accuracy", scores->labels.accuracy, parent->labels.accuracy, 1);
    compare_score(&c, "error", scores->style.error, parent->style.error, -1);
    json_object_set_new(card, "baseline",
                        json_pack("{s:s, s:o, s:o}", "model", parent_ref, "metrics",
                                  json_deep_copy(parent_metrics), "worse_scores", c.worse_scores));
    if (details->len)
        card_add_warning(card,
                         "this model is worse on the validation images than '%s', which it "
                         "started from: %s",
                         parent_ref, details->str);
}
