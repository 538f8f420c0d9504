/*
 * The inputs and the result of an architecture's loss, and the terms that several losses share.
 * Every tensor belongs to the scope that is passed in. Called from the training thread.
 */
#pragma once

#include "models/model_config.h"
#include "nn/torch/network.h"
#include "nn/torch/tensors.h"
#include "vision/box.h"
#include "vision/mask.h"

/* Whether an image shows any of a detector's classes. Known values index its two logits. */
enum image_label { IMAGE_UNLABELED = -1, IMAGE_NEGATIVE, IMAGE_POSITIVE };

/* The ground truth of one training image. An unknown part adds no loss. */
struct train_target {
    int label; /* a classifier's class index */
    enum image_label image_label;
    const GArray *boxes;          /* of struct labeled_box, in input pixels; NULL if unknown */
    const mask *mask;             /* the size of the input or of the logits; NULL if unknown */
    const bool *is_class_labeled; /* by class: whether this image's dataset labels it */
};

/* The MTL-FFDet paper's alphas, betas and lambdas, and ours: `extent`, `peak`, `teacher`,
 * `positive`. */
struct loss_weights {
    double class, objectness, box, peak;
    double pixel, iou, extent;
    double detection, segmentation, classification;
    double positive, teacher;
};

struct loss_config {
    /* Classifiers */
    float label_smoothing;
    double domain_weight;
    bool uses_focal_loss; /* for the domain; otherwise cross-entropy */
    float focal_alpha, focal_gamma;
    /* Detectors */
    struct loss_weights weights;
    /* Stylizers */
    double style_weight;
};

struct loss_inputs {
    const model_config *model_config;
    const struct loss_config *loss_config;
    const network *net;
    tensor *images;                     /* [N,3,H,W]; any second-domain images come last */
    tensor *const *outputs;             /* of `net` on `images` */
    tensor *const *teacher_outputs;     /* of the teacher on `images`, or NULL */
    const struct train_target *targets; /* for the first `target_count` images */
    int target_count;
    double progress; /* of the job, from 0 to 1 */
};

enum { LOSS_MAX_TERMS = 12 };

struct loss {
    tensor *total; /* to minimize; NULL if the batch has no usable label */
    struct {
        const char *name;
        tensor *value;
    } terms[LOSS_MAX_TERMS]; /* unweighted, for the log */
    int term_count;
};

/* Logs the scalar `value`, and adds `weight` times it to the total. */
void loss_add(scope *s, struct loss *loss, const char *name, tensor *value, double weight);
/* Only logs it. */
void loss_log(struct loss *loss, const char *name, tensor *value);

/* Elementwise, with the positive term multiplied by `positive_weight`. */
tensor *binary_cross_entropy(scope *s, tensor *logits, tensor *targets, double positive_weight);

/* logits: [N,C,1,1]. The mean over the rows whose label is not negative; there must be one. */
tensor *cross_entropy(scope *s, tensor *logits, const int *labels, float smoothing);

tensor *one_minus(scope *s, tensor *x);

/* Sources for gather_channels() that stand for a constant logit. */
enum { CHANNEL_IMPOSSIBLE = -1, CHANNEL_CERTAIN = -2 };

/* [N,C,H,W] -> [N,count,H,W], where channel i is channel sources[i] of `logits`. */
tensor *gather_channels(scope *s, tensor *logits, const int *sources, int count);
