/* The first pass over an archive. Private to dataset/. */
#pragma once

#include "dataset/import_state.h"

/*
 * Lists the files, loads those that may hold labels, and creates a pending sample for each image
 * that is neither a mask nor a by-product. `error` is required.
 */
bool index_archive(import_state *state, int archive, GError **error);
