/* Publishes a transformed copy of a dataset, by exporting it for the server to import. */
#pragma once

#include "base/json.h"

struct dataset_rewrite {
    const char *dataset_ref;
    json_t *stats; /* the source's, with any classes that `transform` adds */
    /*
     * Returns the new image file, which may be a reference to `file`, and may edit the sample's
     * `record`. It is called from several threads at once.
     */
    GBytes *(*transform)(void *context, json_t *record, GBytes *file, GError **error);
    void *context;
};

/* Returns the archive, for reporter_publish(). It reports progress as it goes. */
GBytes *rewrite_dataset(struct dataset_rewrite rewrite, GError **error);
