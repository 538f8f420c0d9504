/* Writes what training and calibration measured into a model's card. No shared state. */
#pragma once

#include "eval/metrics.h"
#include "train/data/training_dataset.h"

void card_set_metrics(json_t *card, const metrics *scores);
/* The caller frees it. */
metrics *card_get_metrics(const json_t *card);

void card_set_best_epoch(json_t *card, int epoch);

/* Appends a sentence to `warnings`, which the job's result repeats. */
void card_add_warning(json_t *card, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets `key`, and its `source` under `calibration`: "fitted", "inherited" or "default". */
void card_set_calibrated_value(json_t *card, const char *key, float value, const char *source);

/* What `temperature` and `min_score` are fitted to, or inherited from. */
struct calibration_inputs {
    const metrics *scores;
    const training_dataset *validation; /* that gave `scores`; NULL if they must not be fitted to */
    const model_config *parent;         /* the starting model's, or NULL */
    const model_config *config;         /* the card's own */
};

/*
 * Each fits its value if the validation images can support that, and otherwise inherits it. The
 * card's `calibration` records which.
 */
void card_calibrate_temperature(json_t *card, struct calibration_inputs inputs);
void card_calibrate_min_score(json_t *card, struct calibration_inputs inputs);

/*
 * Sets `baseline` to the starting model's scores on the same images, with the names of the card's
 * own scores that are worse, and adds a warning if there are any.
 */
void card_set_baseline(json_t *card, const char *parent_ref, const json_t *parent_metrics);
