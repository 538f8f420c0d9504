/*
 * The public JSON forms of prediction options and results, which the API and the command line
 * share. Any thread may call these functions; the caller owns each returned value.
 */
#pragma once

#include "base/json.h"
#include "inference/predict.h"

/* `parameters` has been validated against the OpenAPI document, or is NULL. The result borrows it.
 */
struct predict_options predict_options_from_json(const json_t *parameters);

/* The API's Detection, without masks. `version` is the model's name in it. */
json_t *detection_to_json(struct detection detection, const model_config *config);
json_t *detection_result_to_json(const detection_result *result, const model *m,
                                 const char *version);

/* These predict on `request->file`, and serialize the result. */
json_t *predict_detection_json(const struct predict_request *request, GError **error);
json_t *predict_classification_json(const struct predict_request *request, GError **error);
