/* Adapts pretrained weights that expect another input normalization than ImageNet's. */
#pragma once

#include "nn/weights.h"

/*
 * Every model's input has ImageNet's means and deviations. If the weights called `hub_name` were
 * trained with others, this folds the difference into their stem, in place. The result is exact
 * except where the stem reads its zero padding.
 */
void backbone_fold_normalization(const char *hub_name, weights *pretrained);
