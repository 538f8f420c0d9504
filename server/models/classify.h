/* Inference for models whose task is TASK_CLASSIFY. Callable from any thread. */
#pragma once

#include "models/model.h"

/* The smallest decoded size that loses no detail at the model's input size. */
struct resolution classify_get_resolution(const model_config *config);

/* Writes one probability per class to `scores`. */
bool model_classify(const model *m, const image *input, float *scores, GError **error);

/* The index of the class with the highest score. */
int classify_get_argmax(const model_config *config, const float *scores);
