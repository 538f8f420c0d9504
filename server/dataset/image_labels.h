/*
 * What a sample's annotations say about the image as a whole: its split, its label, its mask file,
 * and whether having no objects makes it a negative. Private to dataset/.
 */
#pragma once

#include "dataset/import_state.h"

/* Call once annotations are matched. It also sets state->located_count. */
void apply_annotations(import_state *state);

/* Call once every label is assigned. Sets `boxes_unknown`, and excludes unclassified images. */
void decide_missing_labels(import_state *state);
