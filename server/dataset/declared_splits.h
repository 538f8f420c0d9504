/* Splits that the user declares in data.yaml or in lists of images. Private to dataset/. */
#pragma once

#include "dataset/import_state.h"

/* Applies the `train`, `val` and `test` entries of an Ultralytics configuration. */
bool apply_config_splits(import_state *state, const struct file *config, const json_t *document,
                         GError **error);

/* Applies lists that are named for a split, such as VOC's ImageSets/Main/val.txt. */
bool read_split_lists(import_state *state, GError **error);
