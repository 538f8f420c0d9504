#include "base/parallel.h"

#include "unit.h"

extern int kmp_get_blocktime(void) __attribute__((weak));

static void *get_spin_milliseconds(G_GNUC_UNUSED void *unused)
{
    return GINT_TO_POINTER(kmp_get_blocktime());
}

TEST(the_spin_limit_applies_after_the_runtime_has_initialized)
{
    if (!kmp_get_blocktime)
        skip(); /* the runtime is not LLVM's */
    g_unsetenv("KMP_BLOCKTIME");
    parallel_set_thread_count(2);
    parallel_limit_spin_wait();
    void *result = g_thread_join(g_thread_new("compute", get_spin_milliseconds, NULL));
    assert_int_equal(GPOINTER_TO_INT(result), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_spin_limit_applies_after_the_runtime_has_initialized)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
