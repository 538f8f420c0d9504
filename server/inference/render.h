/* Predictions whose result is a JPEG of the upright original's size. Threads: as for predict.h. */
#pragma once

#include "inference/predict.h"

/* The image with its detections and masks drawn. */
GBytes *predict_render(const struct predict_request *request, GError **error);

/* The image with a class activation map. */
GBytes *predict_explain(const struct predict_request *request, GError **error);

/* As predict_estimate_memory(), for the two functions above. */
gint64 predict_estimate_render_memory(const struct predict_request *request);
gint64 predict_estimate_explain_memory(const struct predict_request *request);
