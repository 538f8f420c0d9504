/*
 * Private to api/: prediction results as the output tensors of the Open Inference Protocol. The
 * caller owns each returned value.
 */
#pragma once

#include "base/json.h"
#include "inference/predict.h"

/* The outputs of a model, with their shapes and without data. */
json_t *tensors_describe_outputs(const model_config *config);

json_t *tensors_from_detection(const detection_result *result, const model_config *config);
json_t *tensors_from_classification(const classification_result *result,
                                    const model_config *config);

/* The tensors that `requested` names, in its order; or all of them if it is NULL or empty. */
json_t *tensors_select(json_t *tensors, const json_t *requested, GError **error);
