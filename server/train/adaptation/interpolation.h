/*
 * Averages a fine-tuned model's weights with its starting model's (Wortsman and others, "Robust
 * fine-tuning of zero-shot models"). A site's frames lack most of the distractors that the starting
 * model has learned, and the fine-tuned weights alone mistake more of those for smoke.
 */
#pragma once

#include "train/evaluate.h"

/*
 * Returns the weights to publish, in int8 only if `parent` is, and updates the card's `precision`
 * and `metrics`. The other parameters are those of quantize_model().
 */
weights *interpolate_with_parent(json_t *card, const weights *tuned, const model *parent,
                                 const training_dataset *calibration_set,
                                 struct evaluation validation, GError **error);
