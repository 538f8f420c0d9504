#include "base/lru_cache.h"

#include "unit.h"

static int freed_value_count;

static void free_counted_value(void *value)
{
    freed_value_count++;
    g_free(value);
}

static struct lru_cache *create_string_cache(gsize capacity)
{
    freed_value_count = 0;
    return lru_cache_new(
        (struct lru_cache_config){capacity, g_str_hash, g_str_equal, g_free, free_counted_value});
}

static void put_string(struct lru_cache *cache, const char *key, const char *value, gsize cost)
{
    lru_cache_put(cache, g_strdup(key), g_strdup(value), cost);
}

TEST(get_protects_an_entry_from_eviction_and_peek_does_not)
{
    struct lru_cache *cache = create_string_cache(2);
    put_string(cache, "a", "1", 1);
    put_string(cache, "b", "2", 1);
    assert_string_equal(lru_cache_get(cache, "a"), "1");
    assert_string_equal(lru_cache_peek(cache, "b"), "2");
    put_string(cache, "c", "3", 1);
    assert_null(lru_cache_peek(cache, "b"));
    assert_non_null(lru_cache_peek(cache, "a"));
    lru_cache_free(cache);
    assert_int_equal(freed_value_count, 3);
}

TEST(the_newest_entry_and_entries_without_cost_are_not_evicted)
{
    struct lru_cache *cache = create_string_cache(10);
    put_string(cache, "pinned", "", 0);
    put_string(cache, "small", "", 4);
    put_string(cache, "oversized", "", 11);
    assert_null(lru_cache_peek(cache, "small"));
    assert_non_null(lru_cache_peek(cache, "pinned"));
    assert_non_null(lru_cache_peek(cache, "oversized"));
    lru_cache_set_cost(cache, "pinned", 1);
    assert_null(lru_cache_peek(cache, "oversized"));
    assert_int_equal(lru_cache_get_total_cost(cache), 1);
    lru_cache_free(cache);
}

TEST(put_frees_the_replaced_value_and_steal_does_not)
{
    struct lru_cache *cache = create_string_cache(10);
    put_string(cache, "a", "old", 3);
    put_string(cache, "a", "new", 5);
    assert_int_equal(lru_cache_get_total_cost(cache), 5);
    g_autofree char *stolen = lru_cache_steal(cache, "a");
    assert_string_equal(stolen, "new");
    assert_int_equal(lru_cache_get_entry_count(cache), 0);
    lru_cache_free(cache);
    assert_int_equal(freed_value_count, 1);
}

static bool append_value(void *value, void *text)
{
    g_string_append(text, value);
    return false;
}

/* The reference is a string of one-letter keys, the most recently used first. */
TEST(random_operations_match_a_reference_list)
{
    enum { CAPACITY = 5, OPERATION_COUNT = 5000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) expected = g_string_new(NULL);
    struct lru_cache *cache = create_string_cache(CAPACITY);
    for (int i = 0; i < OPERATION_COUNT; i++) {
        char key[] = {(char)g_rand_int_range(random, 'a', 'k'), '\0'};
        bool was_present = g_string_replace(expected, key, "", 1) > 0;
        int operation = g_rand_int_range(random, 0, 3);
        if (operation == 0)
            put_string(cache, key, key, 1);
        else if (operation == 1)
            assert_int_equal(lru_cache_get(cache, key) != NULL, was_present);
        else
            lru_cache_remove(cache, key);
        if (operation == 0 || (operation == 1 && was_present))
            g_string_truncate(g_string_prepend(expected, key), CAPACITY);

        g_autoptr(GString) actual = g_string_new(NULL);
        assert_null(lru_cache_find(cache, append_value, actual));
        assert_string_equal(actual->str, expected->str);
    }
    lru_cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(get_protects_an_entry_from_eviction_and_peek_does_not),
        cmocka_unit_test(the_newest_entry_and_entries_without_cost_are_not_evicted),
        cmocka_unit_test(put_frees_the_replaced_value_and_steal_does_not),
        cmocka_unit_test(random_operations_match_a_reference_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
