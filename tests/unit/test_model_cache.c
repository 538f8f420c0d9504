#include "inference/model_cache.h"

#include "inference/starters.h"

#include "unit.h"

/* Every reference is a different version of one small model. */
static bool find_any_model(G_GNUC_UNUSED void *context, const char *ref,
                           G_GNUC_UNUSED const char *task, model_address *address,
                           G_GNUC_UNUSED GError **error)
{
    *address = (model_address){g_strdup(ref), g_strdup(ref)};
    return true;
}

static GBytes *read_counted_file(void *load_count, G_GNUC_UNUSED const char *hash, GError **error)
{
    ++*(int *)load_count;
    return starter_get_file("stylizer", error);
}

/* Uses `model_count` models in rotation, twice, and returns how many loads that took. */
static int count_loads(int model_count, gint64 capacity_bytes)
{
    int load_count = 0;
    struct model_cache *cache = model_cache_new((struct model_cache_config){
        {find_any_model, read_counted_file, &load_count}, ENGINE_TORCH, capacity_bytes});
    for (int i = 0; i < 2 * model_count; i++) {
        g_autofree char *ref = g_strdup_printf("model:%d", i % model_count), *version = NULL;
        g_autoptr(model) m = model_cache_get(cache, ref, NULL, &version, NULL);
        assert_non_null(m);
    }
    model_cache_free(cache);
    return load_count;
}

TEST(memory_and_not_a_count_bounds_the_cache)
{
    assert_int_equal(count_loads(10, 1000 * MEGABYTE), 10);
    assert_int_equal(count_loads(3, 80 * MEGABYTE), 6);
    assert_int_equal(count_loads(1, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_and_not_a_count_bounds_the_cache)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
