/*
 * An import's accounts. Every file, and every entry of a label file, ends as used, skipped as a
 * known by-product, or reported in a warning. Private to dataset/. A `line` of 0 is the whole file.
 */
#pragma once

#include "dataset/import_state.h"

void add_warning(import_state *state, const char *path, int line, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Warns that nothing in `file` is used. */
void report_file(import_state *state, struct file *file, int line, const char *message);

/*
 * Records that the sample may have a label in `file` that could not be read. It cannot become a
 * negative, and it counts toward check_doubt_limit().
 */
void mark_doubtful(import_state *state, struct pending_sample *pending, const struct file *file,
                   int line, const char *reason);

/* Leaves the sample out of the dataset, because of `file`. The first reason is reported. */
void exclude_sample(struct pending_sample *pending, struct file *file, int line,
                    const char *reason);
void rejection_free(struct rejection *rejection);

/* Both of the above: an object whose label is lost would be trained on as background. */
void reject_sample(import_state *state, struct pending_sample *pending, struct file *file, int line,
                   const char *reason);

/* Fails if so many samples are doubtful that the dataset is probably not the one the user has. */
bool check_doubt_limit(const import_state *state, GError **error);

/* Fails if no image is left, or if labels were lost and none is left. */
bool check_anything_usable(const import_state *state, GError **error);

/* Warns of each excluded sample, and settles the disposition of every file and entry. */
void close_accounts(import_state *state);

/* Adds the warnings and the totals to a dataset's report. */
void write_accounts(const import_state *state, json_t *report);
