/* Private to synthesis/: whether a plume can be seen in a clip, and where. Pure functions. */
#pragma once

#include "train/data/synthesis/sample.h"

/*
 * `with_smoke` is the clip's last scene with a plume drawn on it. If that is visible, sets the box
 * and the mask of `sample`.
 */
bool label_visible_plume(const clip *source, const canvas *with_smoke,
                         struct synthetic_sample *sample);
