#include "base/parallel.h"

#include <omp.h>

bool parallel_for(guint count, bool (*work)(void *context, guint index, GError **error),
                  void *context, GError **error)
{
    GError *first_error = NULL;
#pragma omp parallel for schedule(dynamic)
    for (guint i = 0; i < count; i++) {
        omp_set_num_threads(1); /* for kernels that `work` starts; it ends with the region */
        GError *item_error = NULL;
        if (!g_atomic_pointer_get(&first_error) && !work(context, i, &item_error) &&
            !g_atomic_pointer_compare_and_exchange(&first_error, NULL, item_error))
            g_error_free(item_error);
    }
    if (first_error)
        g_propagate_error(error, first_error);
    return !first_error;
}

void parallel_set_thread_count(int count)
{
    omp_set_num_threads(count);
}

/* Only in LLVM's runtime, where an idle thread spins for 200 ms by default. */
extern void kmp_set_defaults(const char *assignments) __attribute__((weak));

void parallel_limit_spin_wait(void)
{
    /* The runtime has read the environment before main(), so setting the variable has no effect. */
    if (kmp_set_defaults && !g_getenv("KMP_BLOCKTIME"))
        kmp_set_defaults("KMP_BLOCKTIME=1");
}
