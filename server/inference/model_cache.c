#include "inference/model_cache.h"

#include "base/lru_cache.h"

/*
 * An estimate of a loaded model's memory: its file, its packed weights, which are float32 where the
 * file has float16, and one thread's execution plans.
 */
enum { BYTES_PER_FILE_BYTE = 4, PLAN_BYTES = 32 * MEGABYTE };

struct model_cache {
    struct model_cache_config config;
    GMutex entries_mutex;
    struct lru_cache *entries; /* file hash -> model */
    /* These serialize loads, which bounds their memory. One is taken before `entries_mutex`. */
    GMutex client_load_mutex, camera_load_mutex;
};

static bool find_stored_model(void *store, const char *ref, const char *task,
                              model_address *address, GError **error)
{
    return store_find_model(store, ref, task, address, error);
}

static GBytes *read_stored_file(void *store, const char *hash, GError **error)
{
    return store_read_file(store, hash, error);
}

struct model_source model_source_from_store(struct store *store)
{
    return (struct model_source){find_stored_model, read_stored_file, store};
}

struct model_cache *model_cache_new(struct model_cache_config config)
{
    struct model_cache *cache = g_new0(struct model_cache, 1);
    cache->config = config;
    cache->entries =
        lru_cache_new((struct lru_cache_config){(gsize)config.capacity_bytes, g_str_hash,
                                                g_str_equal, g_free, (GDestroyNotify)model_unref});
    return cache;
}

void model_cache_free(struct model_cache *cache)
{
    lru_cache_free(cache->entries);
    g_free(cache);
}

static model *get_loaded_model(struct model_cache *cache, const char *hash)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->entries_mutex);
    model *m = lru_cache_get(cache->entries, hash);
    return m ? model_ref(m) : NULL;
}

static model *load_model(struct model_cache *cache, GMutex *load_mutex, const char *hash,
                         GError **error)
{
    g_autoptr(GMutexLocker) load_locker = g_mutex_locker_new(load_mutex);
    model *m = get_loaded_model(cache, hash);
    if (m)
        return m;
    struct model_source source = cache->config.source;
    g_autoptr(GBytes) file = source.read_file(source.context, hash, error);
    m = file ? model_open(file, cache->config.engine_kind, error) : NULL;
    if (!m)
        return NULL;
    g_autoptr(GMutexLocker) entries_locker = g_mutex_locker_new(&cache->entries_mutex);
    lru_cache_put(cache->entries, g_strdup(hash), model_ref(m),
                  BYTES_PER_FILE_BYTE * g_bytes_get_size(file) + PLAN_BYTES);
    return m;
}

static model *get_model(struct model_cache *cache, GMutex *load_mutex, const char *ref,
                        const char *task, char **version, GError **error)
{
    struct model_source source = cache->config.source;
    for (;;) {
        g_auto(model_address) address = {0};
        if (!source.find_model(source.context, ref, task, &address, error))
            return NULL;
        g_set_str(version, address.ref);
        g_autoptr(GError) load_error = NULL;
        model *m = get_loaded_model(cache, address.hash);
        if (!m)
            m = load_model(cache, load_mutex, address.hash, &load_error);
        if (m)
            return m;
        /* A missing file means that the version was just deleted, so resolve `ref` again. */
        if (error_get_code(load_error) != ERROR_NOT_FOUND) {
            g_propagate_error(error, g_steal_pointer(&load_error));
            return NULL;
        }
    }
}

model *model_cache_get(struct model_cache *cache, const char *ref, const char *task, char **version,
                       GError **error)
{
    return get_model(cache, &cache->client_load_mutex, ref, task, version, error);
}

model *model_cache_get_for_camera(struct model_cache *cache, const char *ref, const char *task,
                                  char **version, GError **error)
{
    return get_model(cache, &cache->camera_load_mutex, ref, task, version, error);
}

json_t *model_cache_validate_file(struct model_cache *cache, GBytes *file, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->client_load_mutex);
    g_autoptr(model) m = model_open(file, cache->config.engine_kind, error);
    return m ? json_incref(m->card) : NULL;
}
