/*
 * The order in which training visits a dataset, and its random streams. Both are functions of the
 * seed and the step, so a checkpoint needs no generator state. One thread at a time uses a sampler.
 */
#pragma once

#include <glib.h>

enum random_stream {
    STREAM_ORDER,
    STREAM_DOMAIN_ORDER,
    STREAM_AUGMENT,
    STREAM_DROPOUT,
    STREAM_CLIP,
    STREAM_SYNTHETIC_SET,
    STREAM_REHEARSAL,
    STREAM_SITE_CLIPS,
};

/* `counter` is the step or the epoch, and `slot` the position in the batch. */
GRand *random_stream_open(guint32 seed, enum random_stream stream, gint64 counter, guint slot);

typedef struct sampler {
    guint32 seed;
    enum random_stream stream;
    guint item_count;
    guint *order; /* the permutation of `epoch`; NULL at first */
    gint64 epoch;
} sampler;

/* The item at `position` in the permutation of `epoch`. Positions past the end wrap around. */
guint sampler_get_index(sampler *s, gint64 epoch, guint position);
void sampler_clear(sampler *s);
