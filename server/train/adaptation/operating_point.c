#include "train/adaptation/operating_point.h"

#include "base/parallel.h"

#include <math.h>

/* The rule of three: seeing no event rules out only rates at which three were expected. */
static const double MIN_EXPECTED_ALERTS = 3;

static double sum_hours(const struct run_score *scores, guint run_count)
{
    double hours = 0;
    for (guint i = 0; i < run_count; i++)
        hours += scores[i].hours;
    return hours;
}

static int count_alerts(const struct run_score *scores, guint run_count, int percent)
{
    int count = 0;
    for (guint i = 0; i < run_count; i++)
        count +=
            scores[i]
                .alert_counts[CLAMP(percent, LOWEST_THRESHOLD_PERCENT, HIGHEST_THRESHOLD_PERCENT)];
    return count;
}

float choose_min_score(const struct run_score *scores, guint run_count, double max_alerts_per_day,
                       float current_min_score)
{
    double allowed_count = max_alerts_per_day * sum_hours(scores, run_count) / 24;
    /* An alert that never closes counts once, so most runs must stay quiet in any case. */
    int max_count = (int)MIN(allowed_count, run_count / 2.0);
    int percent = HIGHEST_THRESHOLD_PERCENT;
    while (percent > LOWEST_THRESHOLD_PERCENT &&
           count_alerts(scores, run_count, percent - 1) <= max_count)
        percent--;
    float min_score = (float)percent / 100;
    return allowed_count >= MIN_EXPECTED_ALERTS ? min_score : MAX(min_score, current_min_score);
}

struct recall_counter {
    const model *model;
    float min_score;
    const training_dataset *plumes;
    int plume_count, found_count; /* atomic */
};

static bool count_plume(void *context, guint index, GError **error)
{
    struct recall_counter *counter = context;
    const struct dataset_item *item = training_dataset_get_item(counter->plumes, index);
    if (!item->sample.boxes->len)
        return true;
    struct detect_options options = detect_get_default_options(counter->model->config);
    options.min_score = counter->min_score;
    options.size = item->sample.width;
    options.background = item->background;
    g_autoptr(detection_result) result =
        model_detect(counter->model, item->cached->image, options, error);
    if (!result)
        return false;
    struct box plume = g_array_index(item->sample.boxes, struct labeled_box, 0).box;
    bool is_found = false;
    for (guint i = 0; i < result->detections->len; i++)
        is_found |=
            box_iou(g_array_index(result->detections, struct detection, i).box, plume) > 0.1F;
    g_atomic_int_inc(&counter->plume_count);
    g_atomic_int_add(&counter->found_count, is_found);
    return true;
}

bool measure_operating_point(const model *m, float min_score, const struct run_score *scores,
                             guint run_count, const training_dataset *plumes,
                             struct operating_point *point, GError **error)
{
    struct recall_counter counter = {.model = m, .min_score = min_score, .plumes = plumes};
    if (!parallel_for(plumes->items->len, count_plume, &counter, error))
        return false;
    *point = (struct operating_point){
        .min_score = min_score,
        .false_alerts = count_alerts(scores, run_count, (int)lroundf(100 * min_score)),
        .hours = sum_hours(scores, run_count),
        .recall = counter.plume_count ? (double)counter.found_count / counter.plume_count : NAN};
    return true;
}

json_t *operating_point_to_json(struct operating_point point)
{
    return json_pack("{s:o, s:i, s:o, s:o}", "min_score", json_float(point.min_score),
                     "false_alerts", point.false_alerts, "false_alerts_per_day",
                     json_float((float)(24 * point.false_alerts / point.hours)), "recall",
                     json_float((float)point.recall));
}
