#include "cameras/confirmation.h"

#include "base/times.h"

/* This many observations confirm an alert at any frame rate. */
enum { ALWAYS_SUFFICIENT_COUNT = 100 };

/*
 * `required_count` of `length` consecutive frames. Above one frame a second, the same numbers are
 * seconds: a bird that crosses three frames of a video is no fire.
 */
struct rule {
    int required_count, length;
    bool is_anywhere;
};

struct search {
    const struct confirmation *confirmation;
    struct rule rule;
    bool counts_seconds;
    int first, end; /* the frames around the new one, up to a gap on either side */
    const struct observation **matches; /* by frame index; NULL where there is none */
};

static const frame_record *get_frame(const struct confirmation *confirmation, int index)
{
    return confirmation->frames->pdata[index];
}

/* From frame `index` to the next. */
static gint64 get_interval(const struct confirmation *confirmation, int index)
{
    return get_frame(confirmation, index + 1)->time - get_frame(confirmation, index)->time;
}

/* A long interval that recurs is the period of a slow camera or of a tour, and is not a gap. */
static bool is_gap(const struct confirmation *confirmation, int index)
{
    const camera_config *config = confirmation->config;
    double interval = (double)get_interval(confirmation, index);
    if (interval <= (double)config->quiet_seconds * MILLISECONDS)
        return false;
    double usual = config->interval_seconds * MILLISECONDS;
    int last = MIN(index + config->window_frames, (int)confirmation->frames->len - 2);
    for (int i = MAX(index - config->window_frames, 0); i <= last; i++)
        if (i != index)
            usual = MAX(usual, (double)get_interval(confirmation, i));
    return interval > GAP_FACTOR * usual;
}

/* The frame's best unmatched observation that satisfies the rule; or NULL. */
static const struct observation *find_match(const struct search *search, const frame_record *record,
                                            const struct observation *target)
{
    const struct confirmation *confirmation = search->confirmation;
    const frame_record *current = get_frame(confirmation, confirmation->frame_index);
    if (record == current)
        return target;
    struct box box = observation_get_normalized_box(target), drifted = box;
    if (g_str_equal(record->scene.view, current->scene.view))
        drifted = box_translate(box, record->offset_x - current->offset_x,
                                record->offset_y - current->offset_y);
    for (guint i = 0; i < record->observations->len; i++) {
        const struct observation *other =
            &g_array_index(record->observations, struct observation, i);
        struct box other_box = observation_get_normalized_box(other);
        bool is_near = boxes_overlap(box, other_box) || boxes_overlap(drifted, other_box);
        if ((is_near || search->rule.is_anywhere) &&
            confirmation->is_unmatched(confirmation->context, other))
            return other;
    }
    return NULL;
}

/* Whether frames `first` to `last` last as long as `count` frames would at one a second. */
static bool lasts_long_enough(const struct search *search, int first, int last, int count)
{
    gint64 duration =
        get_frame(search->confirmation, last)->time - get_frame(search->confirmation, first)->time;
    return !search->counts_seconds || duration >= (gint64)(count - 1) * MILLISECONDS;
}

/* One past the last frame of the window that begins at `start`, or of all frames if it is
 * incomplete. */
static int find_window_end(const struct search *search, int start)
{
    for (int last = start + search->rule.length - 1; last < search->end; last++)
        if (lasts_long_enough(search, start, last, search->rule.length))
            return last + 1;
    return search->end;
}

static bool is_confirmed(const struct search *search, int start, int end)
{
    int count = 0, first = 0, last = 0;
    bool has_peak = false;
    for (int i = start; i < end; i++) {
        if (!search->matches[i])
            continue;
        first = count++ ? first : i;
        last = i;
        const frame_record *record = get_frame(search->confirmation, i);
        has_peak |= search->matches[i]->score >= (search->matches[i]->is_change
                                                      ? record->min_change_peak_score
                                                      : record->min_peak_score);
    }
    struct rule rule = search->rule;
    if (!has_peak || count < rule.required_count ||
        count * rule.length < rule.required_count * (end - start))
        return false;
    if (rule.is_anywhere && g_str_equal(get_frame(search->confirmation, first)->scene.view,
                                        get_frame(search->confirmation, last)->scene.view))
        return false;
    return count >= ALWAYS_SUFFICIENT_COUNT ||
           lasts_long_enough(search, first, last, rule.required_count);
}

/* From the earliest window that contains the new frame and satisfies the rule. */
static GArray *search_windows(const struct search *search)
{
    int frame_index = search->confirmation->frame_index;
    /* Once a window includes the latest frame, the later ones would just omit misses. */
    for (int start = search->first, end = 0; start <= frame_index && end < search->end; start++) {
        end = find_window_end(search, start);
        if (end <= frame_index || !is_confirmed(search, start, end))
            continue;
        GArray *confirming = g_array_new(FALSE, FALSE, sizeof(struct observation));
        for (int i = start; i < end; i++)
            if (search->matches[i])
                g_array_append_vals(confirming, search->matches[i], 1);
        return confirming;
    }
    return NULL;
}

static GArray *confirm(const struct confirmation *confirmation, struct rule rule,
                       const struct observation *observation)
{
    int index = confirmation->frame_index, frame_count = (int)confirmation->frames->len;
    g_assert(index >= 0 && index < frame_count);
    g_autofree const struct observation **matches = g_new0(const struct observation *, frame_count);
    struct search search = {.confirmation = confirmation,
                            .rule = rule,
                            .counts_seconds = rule.required_count > 1 &&
                                              !get_frame(confirmation, index)->is_time_estimated,
                            .first = index,
                            .end = index + 1,
                            .matches = matches};
    while (search.first > 0 && !is_gap(confirmation, search.first - 1) &&
           (index - search.first < rule.length - 1 ||
            !lasts_long_enough(&search, search.first, index, rule.length)))
        search.first--;
    while (search.end < frame_count && !is_gap(confirmation, search.end - 1) &&
           (search.end - index < rule.length ||
            !lasts_long_enough(&search, index, search.end - 1, rule.length)))
        search.end++;
    for (int i = search.first; i < search.end; i++)
        matches[i] = find_match(&search, get_frame(confirmation, i), observation);
    return search_windows(&search);
}

GArray *confirm_at_position(const struct confirmation *confirmation,
                            const struct observation *observation)
{
    const camera_config *config = confirmation->config;
    return confirm(confirmation,
                   (struct rule){config->confirm_frames, config->window_frames, false},
                   observation);
}

GArray *confirm_while_moving(const struct confirmation *confirmation,
                             const struct observation *observation)
{
    int count = confirmation->config->confirm_frames;
    return confirm(confirmation, (struct rule){count, count, true}, observation);
}
