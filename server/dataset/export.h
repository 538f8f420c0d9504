/*
 * Streams a dataset as a zip archive that imports again with the same labels. An exporter belongs
 * to one thread at a time, and the caller owns each chunk that it returns.
 */
#pragma once

#include "dataset/sample.h"

enum export_format { EXPORT_YOLO, EXPORT_COCO };

typedef struct exporter exporter;

exporter *exporter_new(enum export_format format, json_t *report, struct file_reader source);
void exporter_free(exporter *e);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(exporter, exporter_free)

/* Each returns the archive's next bytes. `image_file` replaces the sample's own, unless it is NULL.
 */
GBytes *exporter_add(exporter *e, const json_t *record, GBytes *image_file, GError **error);
GBytes *exporter_finish(exporter *e, GError **error);
