/*
 * Reports the files and annotations that the readers and the matcher left over, and keeps every
 * image that one of them could label from becoming a negative. Private to dataset/.
 */
#pragma once

#include "dataset/import_state.h"

/* The formats that an import accepts, for error messages. */
extern const char EXPECTED_FORMATS[];

/* Fails if what is left over seems to hold the dataset's labels. */
bool account_for_unread_labels(import_state *state, GError **error);

/*
 * Rejects images that look like masks of other images, in a layout that no reader knows. Call it
 * once the images are decoded.
 */
void reject_unrecognized_masks(import_state *state);
