/* Post-training int8 quantization, limited to the layers that keep the model's scores. */
#pragma once

#include "train/evaluate.h"

/*
 * Returns the weights to pass to model_write(). `card` gains `precision`, `quantization`, and the
 * `metrics` of the model as served, measured by `validation`, whose `model` is ignored.
 * Layers with up to `min_float_fraction` of the multiplications stay in float32 whatever the
 * scores.
 */
weights *quantize_model(json_t *card, const weights *values,
                        const training_dataset *calibration_set, struct evaluation validation,
                        double min_float_fraction, GError **error);
