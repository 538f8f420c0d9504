/*
 * Resolves a job's request into its complete settings, or rejects it before it is queued. This is
 * the JSON boundary; train_config.h is the typed form. Pure functions, whose caller owns the
 * result.
 */
#pragma once

#include "base/json.h"

/* What the request names, as dataset statistics and model cards. Each but the first two is NULL if
 * it names none. */
struct job_inputs {
    json_t *request;  /* already held to the API's schema */
    json_t *datasets; /* an array */
    json_t *domain, *styles;
    json_t *model; /* to start from, to evaluate, or to stylize with */
    json_t *stylizer;
    json_t *baseline; /* to evaluate beside it */
    json_t *teacher;
};

/* Whether a training request means "fine-tune the starter". */
bool job_settings_imply_starter(const json_t *request);

json_t *job_settings_for_training(struct job_inputs inputs, GError **error);
json_t *job_settings_for_evaluation(struct job_inputs inputs, GError **error);
json_t *job_settings_for_calibration(struct job_inputs inputs, GError **error);
/* It reads no datasets. */
json_t *job_settings_for_adaptation(struct job_inputs inputs, GError **error);
json_t *job_settings_for_labeling(struct job_inputs inputs, GError **error);
json_t *job_settings_for_stylizing(struct job_inputs inputs, GError **error);

/* The card of the model that these training settings make, before it has any scores. */
json_t *job_settings_create_card(json_t *resolved);

/* `options` may only set what `defaults` has. `job` is what the error calls their owner. */
bool job_settings_apply_options(json_t *defaults, json_t *options, const char *job, GError **error);
