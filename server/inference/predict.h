/*
 * Classification and detection of one image, with typed options and results. predict_json.h has
 * their JSON forms. These functions compute on the calling thread and its OpenMP team; the server
 * calls them from the inference queue. The caller owns each result.
 */
#pragma once

#include "inference/tiles.h"
#include "models/detect.h"

enum explain_method {
    EXPLAIN_DEFAULT, /* Eigen-CAM for a detector, Grad-CAM for a classifier */
    EXPLAIN_GRAD_CAM,
    EXPLAIN_GUIDED_GRAD_CAM,
    EXPLAIN_EIGEN_CAM,
};

/* All zero selects the model's defaults. */
struct predict_options {
    int size;                /* the network input's longer side */
    int tile;                /* a tile's side in image pixels; 0 disables tiling */
    bool tiles_large_images; /* a detector chooses the tile size; `tile` and `size` are then 0 */
    bool has_min_score, has_iou;
    float min_score, iou;
    bool plain_nms, masks;
    enum explain_method method;
    const char *label; /* the class to explain; borrowed */
};

/* Borrows all of its members. */
struct predict_request {
    model *model;
    const char *version; /* the model's name in results and errors */
    GBytes *file;
    const image *pixels; /* if set, predict_detect() and predict_classify() use it, not `file` */
    struct predict_options options;
    struct yield_point yield_point;
};

typedef struct classification_result {
    float *scores;         /* [classes] */
    struct tile_grid grid; /* has no tiles without the `tile` option */
    float *tile_scores;    /* [tiles,classes] */
} classification_result;

void classification_result_free(classification_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(classification_result, classification_result_free)

/* Fails with ERROR_INVALID_ARGUMENT unless the model performs the `expected` task. */
bool predict_check_architecture(struct predict_request request, enum model_task expected,
                                GError **error);

/* The lowest resolution at which decoding loses no detail that the request needs. */
struct resolution predict_get_resolution(const struct predict_request *request);

/* Decodes `request->file` at that resolution. */
image *predict_decode_image(const struct predict_request *request, GError **error);

/* The peak bytes that predicting on `request->file` allocates, from its header. */
gint64 predict_estimate_memory(const struct predict_request *request);

/* Detects in decoded pixels, and ignores `request->file`. */
detection_result *predict_detect_image(const struct predict_request *request, const image *input,
                                       GError **error);

/* These decode `request->file` first, unless the request has `pixels`. */
detection_result *predict_detect(const struct predict_request *request, GError **error);
classification_result *predict_classify(const struct predict_request *request, GError **error);
