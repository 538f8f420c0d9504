/* What a job's datasets can train or measure, from their statistics. Pure functions. */
#pragma once

#include "base/json.h"

/* `stats` is one dataset's statistics, and `all_stats` an array of them. */
gint64 get_split_count(const json_t *stats, const char *split, const char *key);
gint64 sum_split_counts(const json_t *all_stats, const char *split, const char *key);
int count_shared_classes(const json_t *stats, char *const *classes);

/* Whether `split` has a label, a box or a mask of the class. */
bool has_class_examples(const json_t *all_stats, const char *split, const char *class_name);

/* Whether every dataset was made from verdicts on alerts. */
bool are_verdict_datasets(const json_t *all_stats);

bool check_shares_a_class(const json_t *stats, char *const *classes, GError **error);
/* That each class of the dataset is one of `classes`. */
bool check_has_all_classes(const json_t *stats, char *const *classes, GError **error);
/* That each image of `split` has a whole-image label. */
bool check_has_labels(const json_t *stats, const char *split, GError **error);
bool check_evaluable(const json_t *stats, const json_t *card, const char *split, GError **error);

/* The same for a camera model, whose synthetic samples label everything. */
void select_synthetic_classes(json_t *resolved);
