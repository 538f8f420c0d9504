/*
 * Imports an archive as samples. The first pass lists the files and parses the labels, so most bad
 * archives are rejected before anything is stored. The second decodes and stores the images.
 * Imports share no state; the sink is called only on the importing thread.
 */
#pragma once

#include "dataset/sample.h"

struct import_sink {
    /* Stores a file's content and returns its hash, which the caller frees. */
    char *(*store_file)(void *context, GBytes *content, GError **error);
    bool (*store_sample)(void *context, json_t *record, GError **error);
    void *context;
};

/* Returns the dataset's report. `archive` is a file descriptor. `error` is required. */
json_t *dataset_import(int archive, struct import_sink sink, GError **error);
