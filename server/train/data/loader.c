#include "train/data/loader.h"

#include "base/parallel.h"

static void *prefetch_batch(void *pointer)
{
    loader *l = pointer;
    parallel_set_thread_count(l->thread_count);
    return batch_load(l->source, l->step, &l->error);
}

static batch *join_prefetch(loader *l, GError **error)
{
    batch *b = g_thread_join(g_steal_pointer(&l->thread));
    if (!b)
        g_propagate_error(error, g_steal_pointer(&l->error));
    return b;
}

batch *loader_get_batch(loader *l, gint64 step, GError **error)
{
    batch *b = l->thread ? join_prefetch(l, error) : batch_load(l->source, step, error);
    /*
     * Prefetching helps where a step leaves the cores idle, or loading waits for the server. With
     * cached images on a CPU, it only competes with the step's own threads.
     */
    if (b && (device_is_gpu() || l->source->labeled->cache_free_bytes < 0)) {
        l->step = step + 1;
        l->thread = g_thread_new("loader", prefetch_batch, l);
    }
    return b;
}

void loader_clear(loader *l)
{
    g_autoptr(batch) unused = l->thread ? join_prefetch(l, NULL) : NULL;
}
