/*
 * A hash table that evicts its least recently used entries when their total cost exceeds a
 * capacity. With a cost of 1 for each entry the capacity is a count; with sizes, it is bytes.
 *
 * The cache owns its keys and values. It has no lock: the caller serializes all calls, and a
 * returned value is valid only until the next call that modifies the cache.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct lru_cache_config {
    gsize capacity;
    GHashFunc hash_key; /* NULL, with `keys_equal` NULL too, compares pointers */
    GEqualFunc keys_equal;
    GDestroyNotify free_key, free_value; /* either may be NULL */
};

struct lru_cache *lru_cache_new(struct lru_cache_config config);
void lru_cache_free(struct lru_cache *cache);

/* Marks the entry as the most recently used. NULL if there is none. */
void *lru_cache_get(struct lru_cache *cache, const void *key);

/* The same without changing the order. */
void *lru_cache_peek(const struct lru_cache *cache, const void *key);

/*
 * Inserts the most recently used entry, replacing any with an equal key, and then evicts. The new
 * entry stays even if its cost alone exceeds the capacity. An entry of cost 0 is never evicted.
 */
void lru_cache_put(struct lru_cache *cache, void *key, void *value, gsize cost);

/* Changes the cost of an entry that exists, marks it as the most recently used, and evicts. */
void lru_cache_set_cost(struct lru_cache *cache, const void *key, gsize cost);

/* Removes the entry and frees its key. The caller owns the returned value; NULL if there is none.
 */
void *lru_cache_steal(struct lru_cache *cache, const void *key);

/* Removes and frees the entry, if there is one. */
void lru_cache_remove(struct lru_cache *cache, const void *key);

/*
 * Visits the values from the most recently used, and returns the first for which `matches` is
 * true, or NULL. It does not change the order, and `matches` must not modify the cache.
 */
void *lru_cache_find(const struct lru_cache *cache, bool (*matches)(void *value, void *context),
                     void *context);

guint lru_cache_get_entry_count(const struct lru_cache *cache);
gsize lru_cache_get_total_cost(const struct lru_cache *cache);
