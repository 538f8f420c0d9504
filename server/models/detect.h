/* Detection in one image, by any architecture that has that task. Any thread may call these. */
#pragma once

#include "models/model.h"
#include "vision/nms.h"

struct detect_options {
    int size; /* the input's longer side */
    float min_score, iou;
    bool joint;
    bool masks;
    const background_input *background; /* required by a camera model, and ignored by others */
};

typedef struct detection_result {
    int width, height;  /* of the upright original, in whose pixels the rest is */
    float image_score;  /* the probability that any of the classes is in the image */
    GArray *detections; /* of struct detection, best first */
    mask *mask;         /* if asked for, and the model has learned any */
} detection_result;

void detection_result_free(detection_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(detection_result, detection_result_free)

struct detect_options detect_get_default_options(const model_config *config);
struct resolution detect_get_resolution(struct detect_options options);
/* The part of the network's input that the image fills. */
struct box detect_get_letterbox_rect(const image *input, int size);
detection_result *model_detect(const model *m, const image *input, struct detect_options options,
                               GError **error);
