#include "inference/upstream.h"

#include "base/log.h"
#include "base/lru_cache.h"
#include "base/secrets.h"
#include "net/server_client.h"

enum { MAX_CACHED_REFS = 32 };

/* The version that a reference resolves to. Reference-counted, and immutable once cached. */
typedef struct cache_entry {
    char *ref, *task; /* exactly one is NULL */
    char *version, *created_at, *hash;
    GBytes *file;
} cache_entry;

struct upstream {
    GMutex entries_mutex;
    struct lru_cache *entries; /* format_key() -> cache_entry */
    /* Makes concurrent requests for a new reference download it once. Before `entries_mutex`. */
    GMutex download_mutex;
};

static void cache_entry_clear(void *pointer)
{
    cache_entry *entry = pointer;
    g_free(entry->ref);
    g_free(entry->task);
    g_free(entry->version);
    g_free(entry->created_at);
    g_free(entry->hash);
    g_bytes_unref(entry->file);
}

static void cache_entry_unref(void *entry)
{
    g_atomic_rc_box_release_full(entry, cache_entry_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cache_entry, cache_entry_unref)

struct upstream *upstream_new(void)
{
    struct upstream *upstream = g_new0(struct upstream, 1);
    upstream->entries = lru_cache_new((struct lru_cache_config){
        MAX_CACHED_REFS, g_str_hash, g_str_equal, g_free, cache_entry_unref});
    return upstream;
}

static char *format_key(const char *ref, const char *task)
{
    return ref ? g_strconcat("models/", ref, NULL) : g_strconcat("defaults/", task, NULL);
}

static cache_entry *get_entry(struct upstream *upstream, const char *key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upstream->entries_mutex);
    cache_entry *entry = lru_cache_get(upstream->entries, key);
    return entry ? g_atomic_rc_box_acquire(entry) : NULL;
}

/* A default has no cost, so it is never evicted. */
static void put_entry(struct upstream *upstream, cache_entry *entry)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upstream->entries_mutex);
    lru_cache_put(upstream->entries, format_key(entry->ref, entry->task),
                  g_atomic_rc_box_acquire(entry), entry->ref ? 1 : 0);
}

static void remove_entry(struct upstream *upstream, const cache_entry *entry)
{
    g_autofree char *key = format_key(entry->ref, entry->task);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upstream->entries_mutex);
    lru_cache_remove(upstream->entries, key);
}

/* `created_at` distinguishes versions if the upstream's database is replaced and numbers restart.
 */
static bool has_same_version(void *left, void *right)
{
    const cache_entry *a = left, *b = right;
    return g_str_equal(a->version, b->version) && g_strcmp0(a->created_at, b->created_at) == 0;
}

/* Shares the file of a cached entry with the same version, or else downloads it. */
static bool load_file(struct upstream *upstream, cache_entry *entry, GError **error)
{
    g_mutex_lock(&upstream->entries_mutex);
    const cache_entry *cached = lru_cache_find(upstream->entries, has_same_version, entry);
    if (cached) {
        entry->file = g_bytes_ref(cached->file);
        entry->hash = g_strdup(cached->hash);
    }
    g_mutex_unlock(&upstream->entries_mutex);
    if (entry->file)
        return true;
    entry->file =
        server_client_request("GET", NULL, error, "/v1/models/%s/weights", entry->version);
    entry->hash = entry->file ? sha256_hex(entry->file) : NULL;
    return entry->file != NULL;
}

static json_t *fetch_card(const char *ref, const char *task, GError **error)
{
    json_auto_t *defaults =
        ref ? NULL : server_client_request_json("GET", NULL, error, "/v1/defaults");
    if (!ref && !defaults)
        return NULL;
    return server_client_request_json("GET", NULL, error, "/v1/models/%s",
                                      ref ? ref : json_get_string(defaults, task));
}

/* Asks the upstream server what the reference resolves to. The entry has no file yet. */
static cache_entry *resolve_ref(const char *ref, const char *task, GError **error)
{
    json_auto_t *card = fetch_card(ref, task, error);
    if (!card)
        return NULL;
    json_auto_t *version = json_version_ref(card);
    if (!json_is_string(version))
        return fail_null(error, ERROR_UPSTREAM, "--upstream is not a firetower server");
    cache_entry *entry = g_atomic_rc_box_new0(cache_entry);
    *entry = (cache_entry){.ref = g_strdup(ref),
                           .task = ref ? NULL : g_strdup(task),
                           .version = g_strdup(json_string_value(version)),
                           .created_at = g_strdup(json_get_string(card, "created_at"))};
    return entry;
}

static cache_entry *download_entry(struct upstream *upstream, const char *ref, const char *task,
                                   GError **error)
{
    g_autofree char *key = format_key(ref, task);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upstream->download_mutex);
    g_autoptr(cache_entry) entry = get_entry(upstream, key);
    if (entry)
        return g_steal_pointer(&entry);
    entry = resolve_ref(ref, task, error);
    if (!entry || !load_file(upstream, entry, error))
        return NULL;
    put_entry(upstream, entry);
    return g_steal_pointer(&entry);
}

static bool find_model(void *upstream, const char *ref, const char *task, model_address *address,
                       GError **error)
{
    g_autofree char *key = format_key(ref, task);
    g_autoptr(cache_entry) entry = get_entry(upstream, key);
    if (!entry)
        entry = download_entry(upstream, ref, task, error);
    if (entry)
        *address = (model_address){g_strdup(entry->version), g_strdup(entry->hash)};
    return entry != NULL;
}

static bool has_hash(void *entry, void *hash)
{
    return g_str_equal(((const cache_entry *)entry)->hash, hash);
}

static GBytes *read_cached_file(void *context, const char *hash, GError **error)
{
    struct upstream *upstream = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&upstream->entries_mutex);
    const cache_entry *entry = lru_cache_find(upstream->entries, has_hash, (void *)hash);
    return entry ? g_bytes_ref(entry->file)
                 : fail_null(error, ERROR_NOT_FOUND, "model file %s is no longer cached", hash);
}

struct model_source upstream_get_model_source(struct upstream *upstream)
{
    return (struct model_source){find_model, read_cached_file, upstream};
}

static bool append_entry(void *entry, void *entries)
{
    g_ptr_array_add(entries, g_atomic_rc_box_acquire(entry));
    return false;
}

/* An unchanged entry is left alone, so that polling does not count as a use. */
static bool refresh_entry(struct upstream *upstream, cache_entry *cached, GError **error)
{
    g_autoptr(cache_entry) current = resolve_ref(cached->ref, cached->task, error);
    if (current && has_same_version(current, cached))
        return true;
    if (current && load_file(upstream, current, error)) {
        put_entry(upstream, current);
        return true;
    }
    if (!cached->ref || error_get_code(*error) != ERROR_NOT_FOUND)
        return false;
    g_clear_error(error);
    remove_entry(upstream, cached);
    return true;
}

static bool refresh_entries(struct upstream *upstream, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(cache_entry_unref);
    g_mutex_lock(&upstream->entries_mutex);
    lru_cache_find(upstream->entries, append_entry, entries);
    g_mutex_unlock(&upstream->entries_mutex);
    for (guint i = 0; i < entries->len; i++)
        if (!refresh_entry(upstream, entries->pdata[i], error))
            return false;
    return true;
}

static void *poll_upstream(void *upstream)
{
    for (bool was_reachable = true;;) {
        g_usleep(G_USEC_PER_SEC);
        g_autoptr(GError) error = NULL;
        bool is_reachable = refresh_entries(upstream, &error);
        if (was_reachable && !is_reachable)
            log_error("serving cached models: %s", error->message);
        if (is_reachable && !was_reachable)
            log_info("the upstream is reachable again");
        was_reachable = is_reachable;
    }
    return NULL;
}

void upstream_start_polling(struct upstream *upstream)
{
    g_thread_unref(g_thread_new("upstream", poll_upstream, upstream));
}
