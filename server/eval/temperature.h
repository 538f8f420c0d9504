/* How well a model's probabilities match its accuracy (Guo et al., 2017). Pure functions. */
#pragma once

#include "eval/metrics.h"

struct class_probabilities {
    const float *values; /* [row_count,class_count] */
    const int *labels;   /* [row_count]; negative where unknown */
    guint row_count;
    int class_count;
    double temperature; /* that the logits were divided by */
};

/* Sets scores->calibration, if any label is known. */
void score_calibration(metrics *scores, struct class_probabilities probabilities);
