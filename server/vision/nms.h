/* Non-maximum suppression, plain or joint with the segmentation (the paper's JM-NMS). It modifies
 * the caller's array of struct detection in place, on any thread. */
#pragma once

#include "vision/box.h"
#include "vision/mask.h"

enum { MAX_DETECTIONS = 300 };

#define NO_MASK_RATIO (-1.0F)

struct detection {
    struct box box;
    int class;
    float confidence; /* the detection head's */
    float mask_ratio; /* the fraction of the box where the mask has its class */
    float score;      /* what it is ranked by */
};

/* The paper's F, sigmoid(slope * mask_ratio + JOINT_OFFSET), which scales a confidence. */
enum { PAPER_JOINT_SLOPE = 6, JOINT_OFFSET = -1 };
float compute_joint_factor(float mask_ratio, int slope);

/* Sets mask_ratio for the detections of one class, whose boxes are in the mask's pixels. */
void measure_mask_ratios(GArray *detections, const mask *m, int class);

/* Keeps the `count` with the best scores, best first. Ties keep their order. */
void keep_top_k(GArray *detections, guint count);

/* Keeps, best first, those with `min_score` and under `max_ciou` with better ones of their class.
 */
void apply_nms(GArray *detections, float min_score, float max_ciou);
