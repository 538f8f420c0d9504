/* What a worker fetches from its server. The caller owns each result. Callable from any thread. */
#pragma once

#include "models/model.h"
#include "train/data/training_dataset.h"

GBytes *fetch_file(const char *hash, GError **error);
/* Reads through fetch_file(). */
struct file_reader get_server_file_reader(void);
GBytes *fetch_checkpoint(gint64 run_id, GError **error);
model *fetch_model(const char *ref, GError **error);
json_t *fetch_dataset_stats(const char *ref, GError **error);

/* Calls `visit` with each page of a dataset's sample records. `split` may be NULL, for all. */
bool fetch_samples(const char *ref, const char *split,
                   bool (*visit)(void *context, const json_t *records, GError **error),
                   void *context, GError **error);

/* One split of one dataset, or of several together, mapped to the classes of `config`. */
training_dataset *fetch_dataset(const model_config *config, const char *ref, const char *split,
                                gssize cache_bytes, GError **error);
training_dataset *fetch_datasets(const model_config *config, char *const *refs, const char *split,
                                 gssize cache_bytes, GError **error);
