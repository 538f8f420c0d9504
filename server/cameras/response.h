/* The API's reply to a camera's frame, without its alerts. Any thread may call it. */
#pragma once

#include "cameras/camera.h"

/* One list of both models' detections, best first. `model` is the camera model, if there is one. */
json_t *frame_result_to_json(const frame_result *result, const struct frame_detector *detector,
                             const camera_config *config);
