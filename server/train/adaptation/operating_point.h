/* A camera model's threshold, and what it costs and finds on held-out frames. Pure functions. */
#pragma once

#include "models/detect.h"
#include "train/data/training_dataset.h"

/* Thresholds are tried in hundredths, within these. */
enum { LOWEST_THRESHOLD_PERCENT = 10, HIGHEST_THRESHOLD_PERCENT = 99 };

/* What a model does on one run of clear frames. */
struct run_score {
    int alert_counts[HIGHEST_THRESHOLD_PERCENT + 1]; /* by `min_score`, in hundredths */
    double hours;                                    /* during which its background was ready */
};

struct operating_point {
    float min_score;
    int false_alerts;
    double hours;
    double recall; /* of synthetic plumes, in single frames; NAN if there are none */
};

/*
 * The lowest threshold at and above which `scores` stay within the rate. It is not below
 * `current_min_score` unless the runs are long enough to have shown a higher rate.
 */
float choose_min_score(const struct run_score *scores, guint run_count, double max_alerts_per_day,
                       float current_min_score);

/* `plumes` is from synthesizer_create_dataset(). */
bool measure_operating_point(const model *m, float min_score, const struct run_score *scores,
                             guint run_count, const training_dataset *plumes,
                             struct operating_point *point, GError **error);

json_t *operating_point_to_json(struct operating_point point);
