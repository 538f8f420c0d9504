/*
 * Generates the images on which a fine-tuned model rehearses what its starting model knew. They
 * need no labels, since the starting model labels them; they only have to activate its features.
 * Callable from any thread.
 */
#pragma once

#include "train/data/training_dataset.h"

/*
 * A square image of the model's size: a magnified, recolored part of a training image, usually
 * with procedural flames and smoke over it, in which case *has_overlay is set.
 */
image *rehearsal_generate_image(training_dataset *dataset, GRand *random, bool *has_overlay,
                                GError **error);
