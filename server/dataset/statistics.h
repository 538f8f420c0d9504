/*
 * A dataset's report: its classes, and counts that are updated one sample at a time. The report is
 * kept in the JSON form that the API returns. These functions have no shared state.
 */
#pragma once

#include "dataset/sample.h"

json_t *dataset_stats_new(const char *format, char *const *classes, int located_count);

/* Counts a sample record, and appends any class of its that is new. */
bool dataset_stats_add(json_t *report, const json_t *record, GError **error);

/* Subtracts a record that was added. Classes remain, since mask values index them. */
void dataset_stats_remove(json_t *report, const json_t *record);
