/*
 * The second pass over an archive: each image and mask is decoded, to validate it, and stored.
 * Decoding runs on a thread pool. Private to dataset/.
 */
#pragma once

#include "dataset/import.h"
#include "dataset/import_state.h"

/*
 * Sets the size and hash of each valid file that a sample needs, and `error` of each invalid one.
 * Fails only if the archive or the sink does. `error` is required.
 */
bool store_images(import_state *state, int archive, struct import_sink sink, GError **error);

/* Records which classes appear in a mask. */
void record_mask_classes(import_state *state, const mask *m);
