#include "cameras/history.h"

enum {
    /* Shuffled frames almost never overlap earlier ones this many times in ascending order. */
    MIN_CLOCK_RESET_OVERLAPS = 4,
    MAX_OVERLAPPED_FRAMES = 2,
    USUAL_INTERVAL_SAMPLES = 5,
    MOVEMENT_FRAME_COUNT = 10,
    MIN_MOVEMENT_VIEW_CHANGES = 2,
};

static const frame_record *get_record(const GPtrArray *history, guint index)
{
    return history->pdata[index];
}

GPtrArray *history_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)frame_record_free);
}

/* A frame overlaps if it follows the previous arrival in time, with a few older ones in between. */
static int count_overlaps(const GPtrArray *history, guint index)
{
    gint64 previous_number = get_record(history, index)->number - 1;
    for (guint between = 1; between <= MAX_OVERLAPPED_FRAMES && between < index; between++) {
        const frame_record *earlier = get_record(history, index - between - 1);
        if (earlier->number == previous_number)
            return earlier->overlap_count + 1;
    }
    return 0;
}

void history_add(GPtrArray *history, frame_record *record)
{
    for (guint i = history->len; i-- > 0;)
        if (get_record(history, i)->number <= record->number - HISTORY_MAX_FRAMES)
            g_ptr_array_remove_index(history, i);
    guint index = history->len;
    while (index > 0 && get_record(history, index - 1)->time > record->time)
        index--;
    g_ptr_array_insert(history, (int)index, record);
    record->overlap_count = count_overlaps(history, index);
}

const frame_record *history_find_number(const GPtrArray *history, gint64 number)
{
    for (guint i = history->len; i-- > 0;)
        if (get_record(history, i)->number == number)
            return get_record(history, i);
    return NULL;
}

const frame_record *history_find_time(const GPtrArray *history, gint64 time)
{
    for (guint i = history->len; i-- > 0;)
        if (get_record(history, i)->time == time)
            return get_record(history, i);
    return NULL;
}

gint64 history_find_clock_reset(const frame_record *record)
{
    return record->overlap_count >= MIN_CLOCK_RESET_OVERLAPS
               ? record->number - record->overlap_count
               : 0;
}

GPtrArray *history_select_scene(const GPtrArray *history, const struct scene *scene,
                                gint64 min_number)
{
    GPtrArray *selected = g_ptr_array_new();
    for (guint i = 0; i < history->len; i++) {
        const frame_record *record = get_record(history, i);
        if (record->is_tracked && record->number >= min_number &&
            scene_equal(&record->scene, scene))
            g_ptr_array_add(selected, history->pdata[i]);
    }
    return selected;
}

static int compare_intervals(const void *left, const void *right)
{
    gint64 a = *(const gint64 *)left, b = *(const gint64 *)right;
    return (a > b) - (a < b);
}

gint64 history_get_usual_interval(const GPtrArray *history, gint64 time)
{
    gint64 intervals[USUAL_INTERVAL_SAMPLES];
    gsize count = 0;
    for (guint i = history->len; i-- > 1 && count < USUAL_INTERVAL_SAMPLES;)
        if (get_record(history, i)->time < time)
            intervals[count++] = get_record(history, i)->time - get_record(history, i - 1)->time;
    qsort(intervals, count, sizeof *intervals, compare_intervals);
    return count ? intervals[(count - 1) / 2] : 0;
}

gint64 history_get_longest_gap(const GPtrArray *history, gint64 start, gint64 end, bool usable_only)
{
    gint64 longest = 0, previous = start;
    for (guint i = 0; i < history->len; i++) {
        const frame_record *record = get_record(history, i);
        if (record->time <= start || record->time >= end ||
            (usable_only && record->condition != FRAME_USABLE))
            continue;
        longest = MAX(longest, record->time - previous);
        previous = record->time;
    }
    return MAX(longest, end - previous);
}

bool history_shows_movement(const GPtrArray *history)
{
    int change_count = 0;
    for (guint age = 1; age < history->len && age <= MOVEMENT_FRAME_COUNT; age++) {
        guint i = history->len - age;
        const struct scene *scene = &get_record(history, i)->scene;
        if (scene->is_stable)
            break;
        change_count += !g_str_equal(scene->view, get_record(history, i - 1)->scene.view);
    }
    return change_count >= MIN_MOVEMENT_VIEW_CHANGES;
}

bool history_shows_tour(const GPtrArray *history, const struct scene *scene)
{
    bool has_visited = false;
    for (guint i = 0; i < history->len; i++) {
        const struct scene *other = &get_record(history, i)->scene;
        if (g_str_equal(other->view, scene->view))
            has_visited = true;
        else if (has_visited && other->is_stable)
            return true;
    }
    return false;
}
