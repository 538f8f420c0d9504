#include "base/lru_cache.h"

struct entry {
    GList link; /* in `recency`; its data is this entry */
    void *key, *value;
    gsize cost;
};

struct lru_cache {
    struct lru_cache_config config;
    GHashTable *entries; /* key -> struct entry */
    GQueue recency;      /* the most recently used first */
    gsize total_cost;
};

struct lru_cache *lru_cache_new(struct lru_cache_config config)
{
    struct lru_cache *cache = g_new0(struct lru_cache, 1);
    cache->config = config;
    cache->entries = g_hash_table_new(config.hash_key, config.keys_equal);
    return cache;
}

/* Frees the entry and its key, and returns its value. */
static void *detach_entry(struct lru_cache *cache, struct entry *entry)
{
    void *value = entry->value;
    g_hash_table_remove(cache->entries, entry->key);
    g_queue_unlink(&cache->recency, &entry->link);
    cache->total_cost -= entry->cost;
    if (cache->config.free_key)
        cache->config.free_key(entry->key);
    g_free(entry);
    return value;
}

static void remove_entry(struct lru_cache *cache, struct entry *entry)
{
    void *value = detach_entry(cache, entry);
    if (cache->config.free_value)
        cache->config.free_value(value);
}

void lru_cache_free(struct lru_cache *cache)
{
    while (cache->recency.tail)
        remove_entry(cache, cache->recency.tail->data);
    g_hash_table_unref(cache->entries);
    g_free(cache);
}

static void move_to_front(struct lru_cache *cache, struct entry *entry)
{
    g_queue_unlink(&cache->recency, &entry->link);
    g_queue_push_head_link(&cache->recency, &entry->link);
}

static void evict_entries(struct lru_cache *cache)
{
    GList *link = cache->recency.tail;
    while (cache->total_cost > cache->config.capacity && link != cache->recency.head) {
        struct entry *entry = link->data;
        link = link->prev;
        if (entry->cost > 0)
            remove_entry(cache, entry);
    }
}

void *lru_cache_get(struct lru_cache *cache, const void *key)
{
    struct entry *entry = g_hash_table_lookup(cache->entries, key);
    if (!entry)
        return NULL;
    move_to_front(cache, entry);
    return entry->value;
}

void *lru_cache_peek(const struct lru_cache *cache, const void *key)
{
    const struct entry *entry = g_hash_table_lookup(cache->entries, key);
    return entry ? entry->value : NULL;
}

void lru_cache_put(struct lru_cache *cache, void *key, void *value, gsize cost)
{
    lru_cache_remove(cache, key);
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){.link.data = entry, .key = key, .value = value, .cost = cost};
    g_hash_table_insert(cache->entries, key, entry);
    g_queue_push_head_link(&cache->recency, &entry->link);
    cache->total_cost += cost;
    evict_entries(cache);
}

void lru_cache_set_cost(struct lru_cache *cache, const void *key, gsize cost)
{
    struct entry *entry = g_hash_table_lookup(cache->entries, key);
    cache->total_cost = cache->total_cost - entry->cost + cost;
    entry->cost = cost;
    move_to_front(cache, entry);
    evict_entries(cache);
}

void *lru_cache_steal(struct lru_cache *cache, const void *key)
{
    struct entry *entry = g_hash_table_lookup(cache->entries, key);
    return entry ? detach_entry(cache, entry) : NULL;
}

void lru_cache_remove(struct lru_cache *cache, const void *key)
{
    struct entry *entry = g_hash_table_lookup(cache->entries, key);
    if (entry)
        remove_entry(cache, entry);
}

void *lru_cache_find(const struct lru_cache *cache, bool (*matches)(void *value, void *context),
                     void *context)
{
    for (const GList *link = cache->recency.head; link; link = link->next) {
        const struct entry *entry = link->data;
        if (matches(entry->value, context))
            return entry->value;
    }
    return NULL;
}

guint lru_cache_get_entry_count(const struct lru_cache *cache)
{
    return cache->recency.length;
}

gsize lru_cache_get_total_cost(const struct lru_cache *cache)
{
    return cache->total_cost;
}
