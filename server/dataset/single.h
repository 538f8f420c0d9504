/*
 * Operations on one sample: validating a new or changed one, and drawing a stored one. The caller
 * owns each result. These functions have no shared state.
 */
#pragma once

#include "dataset/sample.h"

/*
 * Returns the record of an image with `labels`, the API's NewSample. Its `name` and `split` may be
 * null. *mask_file, unless it is NULL, is replaced by a PNG of struct mask's values.
 */
json_t *sample_compose(const json_t *labels, GBytes *image_file, GBytes **mask_file, json_t *report,
                       GError **error);

/* Returns the fields of `record` that `patch`, the API's SamplePatch, replaces. As above for the
 * mask. */
json_t *sample_compose_changes(const json_t *patch, const json_t *record, GBytes **mask_file,
                               json_t *report, GError **error);

/* A JPEG of the sample with its labels drawn. */
GBytes *sample_render(const json_t *record, const json_t *report, struct file_reader source,
                      GError **error);
