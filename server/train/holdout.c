#include "train/holdout.h"

enum { EVENTS_PER_HELD_OUT_EVENT = 5, MAX_EVENT_GAP_SECONDS = 30 * 60 };

struct frame_key {
    guint item_index;
    const char *name;
    gsize camera_length; /* of the name's prefix */
    gint64 seconds;
    bool has_time, is_positive;
};

static struct frame_key parse_frame_key(const training_dataset *dataset, guint index)
{
    const struct dataset_item *item = training_dataset_get_item(dataset, index);
    const char *name = item->sample.name, *slash = strrchr(name, '/');
    g_autoptr(GDateTime) time = slash ? g_date_time_new_from_iso8601(slash + 1, NULL) : NULL;
    return (struct frame_key){.item_index = index,
                              .name = name,
                              .camera_length = slash ? (gsize)(slash - name) : 0,
                              .seconds = time ? g_date_time_to_unix(time) : 0,
                              .has_time = time != NULL,
                              .is_positive = item->image_label == IMAGE_POSITIVE};
}

/* By label, then by name, which orders each camera's frames by time. */
static int compare_frame_keys(const void *left, const void *right)
{
    const struct frame_key *a = left, *b = right;
    return a->is_positive != b->is_positive ? a->is_positive - b->is_positive
                                            : strcmp(a->name, b->name);
}

static bool is_same_event(const struct frame_key *earlier, const struct frame_key *later)
{
    return earlier->has_time && later->has_time && earlier->is_positive == later->is_positive &&
           strncmp(earlier->name, later->name, earlier->camera_length + 1) == 0 &&
           later->seconds - earlier->seconds <= MAX_EVENT_GAP_SECONDS;
}

void hold_out_events(training_dataset *labeled, training_dataset *validation)
{
    guint count = labeled->items->len;
    g_autofree struct frame_key *keys = g_new(struct frame_key, count);
    for (guint i = 0; i < count; i++)
        keys[i] = parse_frame_key(labeled, i);
    qsort(keys, count, sizeof *keys, compare_frame_keys);

    g_autofree bool *is_held_out = g_new0(bool, count);
    int event_counts[2] = {0}; /* by is_positive */
    for (guint i = 0; i < count; i++) {
        int *event_count = &event_counts[keys[i].is_positive];
        if (i == 0 || !is_same_event(&keys[i - 1], &keys[i]))
            ++*event_count;
        /* The second event, and every fifth after it. */
        is_held_out[keys[i].item_index] = *event_count % EVENTS_PER_HELD_OUT_EVENT == 2;
    }
    training_dataset_move_items(labeled, validation, is_held_out);
}
