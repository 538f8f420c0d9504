/* Makes one randomly augmented training image from a dataset item. Callable from any thread. */
#pragma once

#include "train/data/annotated_image.h"
#include "train/data/training_dataset.h"
#include "train/train_config.h"

struct augmented_image {
    struct annotated_image annotated; /* a square of the model's size; the caller clears it */
    enum image_label image_label;
};

bool augment_item(training_dataset *dataset, struct dataset_item *item,
                  const struct augment_config *options, GRand *random, struct augmented_image *out,
                  GError **error);
