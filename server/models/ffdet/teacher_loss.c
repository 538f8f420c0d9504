/* Distillation (Hinton et al., 2015): how far each of MTL-FFDet's heads is from a teacher's. */
#include "models/ffdet/ffdet.h"

/* These bring the gradients of a box's position and of its classes near those that labels give. */
static const double POSITION_WEIGHT = 40, CLASS_WEIGHT = 3;

/* The mean over every image and cell. Both are logits: [N,C,H,W]. */
static tensor *soft_cross_entropy(scope *s, tensor *logits, tensor *teacher_outputs)
{
    tensor *terms =
        t_mul(s, t_log_softmax(s, logits, 1), t_exp(s, t_log_softmax(s, teacher_outputs, 1)));
    return t_mul_scalar(s, t_mean(s, terms), -(double)t_size(logits, 1));
}

static tensor *sum_fields(scope *s, tensor *rows, int first, int count)
{
    return t_sum_dim(s, t_narrow(s, rows, 2, first, count), 2);
}

/* A row's position and classes are weighted by the teacher's objectness there. */
static tensor *compute_box_distance(scope *s, const model_config *config, tensor *const *levels,
                                    tensor *const *teacher_levels, struct loss_weights loss_weights)
{
    tensor *teacher_outputs = t_sigmoid(s, ffdet_flatten_levels(s, config, teacher_levels));
    tensor *losses =
        binary_cross_entropy(s, ffdet_flatten_levels(s, config, levels), teacher_outputs, 1);
    tensor *confidence = t_pow(s, t_narrow(s, teacher_outputs, 2, ANCHOR_OBJECT, 1), 2);
    tensor *row_weights = t_div(s, confidence, t_add_scalar(s, t_sum(s, confidence), 1));

    tensor *position =
        t_mul_scalar(s, sum_fields(s, losses, ANCHOR_X, 4), POSITION_WEIGHT * loss_weights.box);
    tensor *class = t_mul_scalar(s, sum_fields(s, losses, ANCHOR_CLASSES, config->class_count),
                                 CLASS_WEIGHT * loss_weights.class / 80);
    tensor *objectness =
        t_mul(s, t_narrow(s, losses, 2, ANCHOR_OBJECT, 1), ffdet_get_objectness_weights(s, levels));
    double weight = loss_weights.objectness * ffdet_get_area_fraction(levels) /
                    (double)t_size(teacher_outputs, 0);
    return t_add(s, t_sum(s, t_mul(s, t_add(s, position, class), row_weights)),
                 t_mul_scalar(s, t_sum(s, objectness), weight));
}

void ffdet_add_teacher_loss(scope *s, struct loss *loss, const model_config *config,
                            tensor *const *outputs, tensor *const *teacher_outputs,
                            struct loss_weights loss_weights)
{
    struct loss parts = {0};
    if (outputs[FFDET_BOXES])
        loss_add(s, &parts, "boxes",
                 compute_box_distance(s, config, outputs + FFDET_BOXES,
                                      teacher_outputs + FFDET_BOXES, loss_weights),
                 loss_weights.detection);
    if (outputs[FFDET_MASK])
        loss_add(s, &parts, "mask",
                 soft_cross_entropy(s, outputs[FFDET_MASK], teacher_outputs[FFDET_MASK]),
                 loss_weights.segmentation * loss_weights.pixel);
    if (outputs[FFDET_IMAGE_SCORE])
        loss_add(
            s, &parts, "presence",
            soft_cross_entropy(s, outputs[FFDET_IMAGE_SCORE], teacher_outputs[FFDET_IMAGE_SCORE]),
            loss_weights.classification);
    loss_add(s, loss, "teacher_loss", parts.total, loss_weights.teacher);
}
