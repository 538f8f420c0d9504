#include "train/data/sampler.h"

GRand *random_stream_open(guint32 seed, enum random_stream stream, gint64 counter, guint slot)
{
    guint32 key[] = {seed, stream, (guint32)counter, slot};
    return g_rand_new_with_seed_array(key, G_N_ELEMENTS(key));
}

/* The inside-out Fisher-Yates shuffle. */
static void shuffle_epoch(sampler *s, gint64 epoch)
{
    g_autoptr(GRand) random = random_stream_open(s->seed, s->stream, epoch, 0);
    if (!s->order)
        s->order = g_new0(guint, s->item_count);
    for (guint i = 0; i < s->item_count; i++) {
        int other = g_rand_int_range(random, 0, (gint32)i + 1);
        s->order[i] = s->order[other];
        s->order[other] = i;
    }
    s->epoch = epoch;
}

guint sampler_get_index(sampler *s, gint64 epoch, guint position)
{
    if (!s->order || s->epoch != epoch)
        shuffle_epoch(s, epoch);
    return s->order[position % s->item_count];
}

void sampler_clear(sampler *s)
{
    g_clear_pointer(&s->order, g_free);
}
