/*
 * Binds annotations to images. Tools disagree on where label files go and on how they spell an
 * image's name, so the rules are tried from the most to the least exact. Private to dataset/.
 */
#pragma once

#include "dataset/annotation.h"

/* A label file's reference to an image. */
struct image_reference {
    const char *name;                  /* a path or a URL; NULL to match by `stem` alone */
    const struct directory *directory; /* of the label file */
    const char *subset;
    enum split split; /* images in another split's directory do not match */
};

/*
 * Returns the best matches among `candidates`, a list of struct pending_sample. There are several
 * only if they tie and have one size, so that they may be copies of one image.
 */
GPtrArray *select_best_matches(GSList *candidates, struct image_reference reference);

/* The samples with the stem of `name`, which may lack its extension. The state owns the list. */
GSList *find_samples_by_name(const import_state *state, const char *name);

/* Binds every annotation that it can, and records their formats in the state. */
void match_annotations(import_state *state);

/* Once images have hashes, rejects those that tied for one annotation but are not copies. */
void reject_ambiguous_matches(import_state *state);
