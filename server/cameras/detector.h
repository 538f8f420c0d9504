/*
 * The detection step of the frame pipeline. It is an interface so that tests can script what is
 * detected. A detector borrows its models, and may be used by several threads at once.
 */
#pragma once

#include "cameras/config.h"
#include "cameras/model_pair.h"
#include "cameras/view.h"
#include "inference/predict.h"

/*
 * A camera model's detections count from this fraction of its `min_score`, if one frame among those
 * that confirm an alert reaches the whole. A young plume's scores rise unevenly.
 */
static const float SUPPORTING_SCORE_FRACTION = 0.5F;

struct frame_detector {
    image *(*decode)(const struct frame_detector *detector, GBytes *file, GError **error);
    /* The single-image detector. The view has not yet been updated with this frame. */
    detection_result *(*detect)(const struct frame_detector *detector, const image *pixels,
                                const struct view_match *match, GError **error);
    char *const *classes;
    float default_min_score;        /* the model's */
    struct predict_request request; /* without a file */

    struct named_model camera_model; /* its `model` is NULL if there is none */
    double max_sensitivity;          /* detections are reported down to its thresholds */
    float min_change_score;          /* the camera model's threshold at `max_sensitivity` */
};

/* The single-image detector runs with the camera's `min_score`, `size` and `tile`. */
struct frame_detector frame_detector_create(const model_pair *models, const camera_config *config,
                                            double max_sensitivity);

struct score_thresholds {
    float single_image, camera_model;
    /* One of the observations that confirm an alert must reach its model's. */
    float single_image_peak, camera_model_peak;
};

/* `sensitivity` moves the camera model's threshold or, without one, the other's. */
struct score_thresholds frame_detector_get_thresholds(const struct frame_detector *detector,
                                                      const camera_config *config,
                                                      double sensitivity);

/* Appends those of `candidates`, an array of struct observation, that reach their threshold. */
void select_observations(frame_record *record, const GArray *candidates,
                         struct score_thresholds thresholds, float image_score);

/* An array of struct box: the detections that reach `min_score`, normalized. */
GArray *list_normalized_boxes(const detection_result *result, float min_score);
