/* A validation split for datasets of alert verdicts, which have none unless the user chose one. */
#pragma once

#include "train/data/training_dataset.h"

/*
 * Moves about a fifth of the positive events and of the negative events from `labeled` to the empty
 * `validation`. An event is a run of frames of one camera, named "CAMERA/TIME", that are close in
 * time. A kind that has only one event stays in `labeled`, so `validation` may remain empty.
 */
void hold_out_events(training_dataset *labeled, training_dataset *validation);
