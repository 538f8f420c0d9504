/*
 * The models that are loaded and ready to predict, keyed by the hash of their file. Any thread may
 * call these functions. A model that is evicted stays alive until its last reference is released.
 */
#pragma once

#include "models/model.h"
#include "store/store.h"

/* Where model files come from: the store, or a replica's upstream. Both must be thread-safe. */
struct model_source {
    /* As store_find_model() and store_read_file(). */
    bool (*find_model)(void *context, const char *ref, const char *task, model_address *address,
                       GError **error);
    GBytes *(*read_file)(void *context, const char *hash, GError **error);
    void *context;
};

struct model_source model_source_from_store(struct store *store);

struct model_cache_config {
    struct model_source source;
    enum engine_kind engine_kind;
    gint64 capacity_bytes; /* the most recently loaded model stays even if it exceeds this */
};

struct model_cache *model_cache_new(struct model_cache_config config);
void model_cache_free(struct model_cache *cache);

/*
 * Returns a new reference to the model that `ref` resolves to now, or to `task`'s default if `ref`
 * is NULL. Sets *version to its `name:N`, which the caller frees.
 */
model *model_cache_get(struct model_cache *cache, const char *ref, const char *task, char **version,
                       GError **error);

/* The same, but a load never waits for the models that clients are loading. */
model *model_cache_get_for_camera(struct model_cache *cache, const char *ref, const char *task,
                                  char **version, GError **error);

/* Loads a model file without caching it, and returns its card. */
json_t *model_cache_validate_file(struct model_cache *cache, GBytes *file, GError **error);
