/* Supplies the training thread with batches, prefetching the next on a thread of its own. */
#pragma once

#include "train/data/batch.h"

typedef struct loader {
    batch_source *source; /* borrowed */
    int thread_count;     /* for decoding and augmenting one batch */
    GThread *thread;      /* during a prefetch, which owns `source` and the fields below */
    gint64 step;
    GError *error;
} loader;

/* Successive calls must pass consecutive steps. The caller owns the batch. */
batch *loader_get_batch(loader *l, gint64 step, GError **error);
/* Waits for any prefetch, and discards it. */
void loader_clear(loader *l);
