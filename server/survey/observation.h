/*
 * Examines one photo or video frame: detects, groups nearby boxes, locates each group and crops
 * it. Any thread may call this; the caller owns the result.
 */
#pragma once

#include "inference/predict.h"
#include "survey/location.h"

/* One fire in one frame: flames and smoke whose boxes are close together. */
struct survey_observation {
    struct detection best; /* the one with the highest score */
    struct box extent;     /* around all of its boxes */
    bool has_class[MAX_CLASSES];
    struct location location;
    GBytes *crop; /* an annotated JPEG */
};

typedef struct survey_frame {
    int width, height;
    struct camera_pose pose;
    GArray *observations; /* of struct survey_observation, best first */
} survey_frame;

survey_frame *survey_examine_frame(const struct predict_request *request, struct camera_pose pose,
                                   GError **error);
void survey_frame_free(survey_frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(survey_frame, survey_frame_free)
