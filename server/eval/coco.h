/* COCO's box scores, computed as pycocotools computes them. Pure functions. */
#pragma once

#include "eval/metrics.h"
#include "vision/nms.h"

struct coco_image {
    const GArray *ground_truth;   /* of struct labeled_box */
    const GArray *detections;     /* of struct detection, best first */
    const bool *is_class_labeled; /* by class; the others are not scored on this image */
};

/* Sets scores->boxes, and each class's box scores and its curve at an IoU of 0.5. */
void score_boxes(metrics *scores, const struct coco_image *images, guint image_count);

/* Sets the curve of one class of a classifier, if any of the `count` images is of that class. */
void score_class_curve(struct class_metrics *out, const float *probabilities, const bool *is_member,
                       guint count);

/* One image's mistakes at a score threshold and an IoU of 0.5. */
struct box_errors {
    int false_positives, false_negatives;
    double severity; /* each false positive's score, plus 1 less each missed box's best score */
};

struct box_errors count_box_errors(const struct coco_image *input, int class_count,
                                   float min_score);
