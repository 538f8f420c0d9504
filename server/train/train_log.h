/* What a run reports as it trains, and its JSON form. Plain values, owned by the caller. */
#pragma once

#include "eval/metrics.h"

enum { MAX_LOGGED_VALUES = 16 };

/* The running means of named values, such as the loss terms, in order of first appearance. */
struct value_means {
    struct {
        const char *name; /* static or interned */
        double sum, count;
    } entries[MAX_LOGGED_VALUES];
    int entry_count;
};

void value_means_add(struct value_means *means, const char *name, double value);

/* A checkpoint's form: {"name": [sum, count]}. */
json_t *value_means_to_json(const struct value_means *means);
struct value_means value_means_from_json(json_t *json);

struct job_progress {
    int epoch;
    double fraction, images_per_second, eta_seconds;
};

struct step_record {
    gint64 step;
    int epoch;
    double learning_rate;
    struct value_means values;
};

struct epoch_record {
    gint64 step;
    int epoch;
    double seconds; /* since the job started */
    const struct value_means *values;
    const metrics *scores;
};

json_t *job_progress_to_json(struct job_progress progress);
json_t *step_record_to_json(const struct step_record *record);
json_t *epoch_record_to_json(const struct epoch_record *record);
