/* MTL-FFDet, the multi-task fire detector: its graph and its loss. docs/models.md describes it. */
#pragma once

#include "models/architecture.h"

#include <math.h>

extern const struct architecture ffdet_architecture;

/* A model has only the heads of its tasks. */
enum ffdet_output {
    FFDET_IMAGE_SCORE, /* [N,2,1,1], or a map: logits of "none of the classes" and "some" */
    FFDET_BOXES,       /* one for each level: [N,anchors*(ANCHOR_CLASSES+classes),H/s,W/s] */
    FFDET_MASK = FFDET_BOXES + DETECTION_LEVELS, /* [N,1+mask classes,H/4,W/4] logits */
    FFDET_BACKBONE,                              /* its last layer, [N,C,H/32,W/32] */
};

/* An anchor's logits. */
enum { ANCHOR_X, ANCHOR_Y, ANCHOR_WIDTH, ANCHOR_HEIGHT, ANCHOR_OBJECT, ANCHOR_CLASSES };

enum { MASK_STRIDE = 4 };

static inline int get_level_stride(int level)
{
    return 8 << level;
}

static inline float sigmoid(float logit)
{
    return 1 / (1 + expf(-logit));
}

static inline bool ffdet_is_box_output(int output)
{
    return output >= FFDET_BOXES && output < FFDET_BOXES + DETECTION_LEVELS;
}

/*
 * The image score is the highest probability in these outputs: the classification head's, and
 * unless that was trained, any anchor's. A model without boxes has its pixels' instead.
 */
static inline bool ffdet_is_in_image_score(const model_config *config, int output)
{
    if (output == FFDET_IMAGE_SCORE)
        return config->has_image_head;
    if (has_trained_image_head(config))
        return false;
    return config->has_boxes ? ffdet_is_box_output(output) : output == FFDET_MASK;
}

graph *ffdet_build_graph(const model_config *config);

detection_result *ffdet_detect(const model *m, const image *input, struct detect_options options,
                               GError **error);

void ffdet_export_onnx(struct onnx_builder *b, const model *m);

struct loss ffdet_compute_loss(scope *s, const model_config *config, tensor *const *outputs,
                               const struct train_target *targets,
                               struct loss_weights loss_weights);

/* `teacher_outputs` are from a model with the same heads, classes and anchors, on the same images.
 */
void ffdet_add_teacher_loss(scope *s, struct loss *loss, const model_config *config,
                            tensor *const *outputs, tensor *const *teacher_outputs,
                            struct loss_weights loss_weights);

tensor *ffdet_compute_retention_loss(scope *s, const struct loss_inputs *inputs,
                                     const model_config *parent);

/* The parts of those losses. */
void ffdet_add_detection_loss(scope *s, struct loss *loss, const model_config *config,
                              tensor *const *levels, const struct train_target *targets,
                              struct loss_weights loss_weights);
/* [N,rows,ANCHOR_CLASSES+classes], with an image's rows in the order [level][y][x][anchor]. */
tensor *ffdet_flatten_levels(scope *s, const model_config *config, tensor *const *levels);
/* [rows,1]: each row's weight in its image's objectness loss. */
tensor *ffdet_get_objectness_weights(scope *s, tensor *const *levels);
/* The paper's weights are YOLOv5's, which are stated for 640 pixels and 80 classes. */
double ffdet_get_area_fraction(tensor *const *levels);
