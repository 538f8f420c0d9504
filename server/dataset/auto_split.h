/*
 * Sets a validation split aside for a dataset that has none, keeping related images on one side.
 * Private to dataset/.
 */
#pragma once

#include "dataset/import_state.h"

bool needs_automatic_split(const import_state *state);

/* Also warns of identical images in two splits. Call it once the samples are complete. */
void assign_validation_split(import_state *state);
