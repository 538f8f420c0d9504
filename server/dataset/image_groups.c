#include "dataset/image_groups.h"

#include <stdlib.h>

enum { THUMBNAIL_SIDE = 8, THUMBNAIL_AREA = THUMBNAIL_SIDE * THUMBNAIL_SIDE };

/* Near-duplicates differ by at most this fraction of their contrast, plus 1 gray level. */
static const float MAX_RELATIVE_DIFFERENCE = 0.2F;

/* Frames named by time are one event while no gap between them is longer. */
enum { MAX_EVENT_GAP_SECONDS = 30 * 60 };

struct thumbnail {
    guint64 hash;                     /* bit i is set if deviations[i] is positive */
    gint8 deviations[THUMBNAIL_AREA]; /* gray levels from the mean */
};

struct thumbnail *thumbnail_new(const image *rgb_image)
{
    guint8 pixels[THUMBNAIL_AREA][3];
    image_resample(rgb_image,
                   (struct region){0, 0, (float)rgb_image->width, (float)rgb_image->height},
                   (guint8 *)pixels, THUMBNAIL_SIDE, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
    int grays[THUMBNAIL_AREA];
    int sum = 0;
    for (int i = 0; i < THUMBNAIL_AREA; i++) {
        grays[i] = (pixels[i][0] + 2 * pixels[i][1] + pixels[i][2]) / 4;
        sum += grays[i];
    }
    struct thumbnail *thumbnail = g_new0(struct thumbnail, 1);
    for (int i = 0; i < THUMBNAIL_AREA; i++) {
        int deviation = grays[i] - sum / THUMBNAIL_AREA;
        thumbnail->deviations[i] = (gint8)CLAMP(deviation, G_MININT8, G_MAXINT8);
        thumbnail->hash |= (guint64)(deviation > 0) << i;
    }
    return thumbnail;
}

/* Horizontal gradients are compared too: most photos share a bright sky over dark ground. */
static bool are_near_duplicates(const struct thumbnail *a, const struct thumbnail *b)
{
    int difference = 0;
    int contrast = 0;
    int detail_difference = 0;
    int detail = 0;
    for (int i = 0; i < THUMBNAIL_AREA; i++) {
        difference += abs(a->deviations[i] - b->deviations[i]);
        contrast += abs(a->deviations[i]) + abs(b->deviations[i]);
        if (i % THUMBNAIL_SIDE == 0)
            continue;
        int gradient_a = a->deviations[i] - a->deviations[i - 1];
        int gradient_b = b->deviations[i] - b->deviations[i - 1];
        detail_difference += abs(gradient_a - gradient_b);
        detail += abs(gradient_a) + abs(gradient_b);
    }
    return (float)difference <= MAX_RELATIVE_DIFFERENCE * (float)contrast / 2 + THUMBNAIL_AREA &&
           detail_difference <= detail / 4;
}

int get_stratum(const sample *s)
{
    bool has_boxes = s->boxes && s->boxes->len;
    return 1 + (has_boxes ? g_array_index(s->boxes, struct labeled_box, 0).class : s->label);
}

/* Union-find, with the lowest index as each set's root. */
static guint find_root(guint *parents, guint index)
{
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

static void unite(guint *parents, guint a, guint b)
{
    a = find_root(parents, a);
    b = find_root(parents, b);
    parents[MAX(a, b)] = MIN(a, b);
}

static const struct pending_sample *get_sample(const GPtrArray *samples, guint index)
{
    return samples->pdata[index];
}

static const struct thumbnail *get_thumbnail(const GPtrArray *samples, guint index)
{
    return resolve_hard_link(get_sample(samples, index)->image)->thumbnail;
}

struct sort_entry {
    guint64 key;
    guint index;
};

static int compare_sort_entries(const void *left, const void *right)
{
    const struct sort_entry *a = left;
    const struct sort_entry *b = right;
    if (a->key != b->key)
        return a->key > b->key ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

/*
 * Charikar's approximate neighbor search: similar hashes are close together in the sorted order of
 * at least one of several bit rotations. It takes O(n log n) time.
 */
static void unite_near_duplicates(const GPtrArray *samples, guint *parents)
{
    enum { ROTATION_STEP = 8, NEIGHBOR_COUNT = 16, MAX_HASH_DISTANCE = 10 };
    g_autofree struct sort_entry *entries = g_new(struct sort_entry, samples->len);
    for (int rotation = 0; rotation < THUMBNAIL_AREA; rotation += ROTATION_STEP) {
        for (guint i = 0; i < samples->len; i++) {
            guint64 hash = get_thumbnail(samples, i)->hash;
            guint64 rotated =
                rotation ? hash << rotation | hash >> (THUMBNAIL_AREA - rotation) : hash;
            entries[i] = (struct sort_entry){rotated, i};
        }
        qsort(entries, samples->len, sizeof *entries, compare_sort_entries);
        for (guint i = 0; i < samples->len; i++) {
            for (guint j = i + 1; j < MIN(samples->len, i + 1 + NEIGHBOR_COUNT); j++) {
                guint a = entries[i].index;
                guint b = entries[j].index;
                if (__builtin_popcountll(entries[i].key ^ entries[j].key) <= MAX_HASH_DISTANCE &&
                    find_root(parents, a) != find_root(parents, b) &&
                    are_near_duplicates(get_thumbnail(samples, a), get_thumbnail(samples, b)))
                    unite(parents, a, b);
            }
        }
    }
}

/* Where a file's name places it in a recording. */
struct frame_name {
    char *series;   /* equal for the frames of one recording or camera */
    gint64 seconds; /* since 1970, or 0 for a numbered frame */
    guint index;
};

static void clear_frame_name(void *name)
{
    g_free(((struct frame_name *)name)->series);
}

static gint64 parse_matched_time(const GMatchInfo *match)
{
    int fields[6];
    for (int i = 0; i < 6; i++) {
        g_autofree char *digits = g_match_info_fetch(match, i + 1);
        fields[i] = (int)g_ascii_strtoll(digits, NULL, 10);
    }
    g_autoptr(GDateTime) time =
        g_date_time_new_utc(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]);
    return time ? g_date_time_to_unix(time) : 0;
}

/* Roboflow names each augmented copy of a.jpg a_jpg.rf.HASH. */
static char *get_source_stem(const char *stem)
{
    const char *suffix = strstr(stem, ".rf.");
    g_autofree char *source = g_strndup(stem, suffix ? (gsize)(suffix - stem) : strlen(stem));
    char *extension = suffix ? strrchr(source, '_') : NULL;
    if (extension)
        *extension = '\0';
    return g_steal_pointer(&source);
}

static struct frame_name parse_frame_name(const struct pending_sample *pending,
                                          const GRegex *time_pattern)
{
    enum { UNIX_TIME_DIGITS = 10 };
    g_autofree char *stem = get_source_stem(pending->stem);
    struct frame_name name = {0};
    int prefix_length = (int)strlen(stem);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(time_pattern, stem, 0, &match)) {
        name.seconds = parse_matched_time(match);
        g_match_info_fetch_pos(match, 0, &prefix_length, NULL);
    } else if (strspn(stem, G_CSET_DIGITS) == UNIX_TIME_DIGITS && *stem == '1') {
        name.seconds = g_ascii_strtoll(stem, NULL, 10);
        prefix_length = 0;
    } else {
        while (prefix_length && g_ascii_isdigit(stem[prefix_length - 1]))
            prefix_length--;
    }
    /* A time, or a name such as video12_, identifies a recording across class directories. */
    bool is_distinctive = name.seconds || (int)strcspn(stem, G_CSET_DIGITS) < prefix_length;
    name.series = g_strdup_printf("%s%.*s", is_distinctive ? "" : pending->image->directory->key,
                                  prefix_length, stem);
    return name;
}

static int compare_frame_names(const void *left, const void *right)
{
    const struct frame_name *a = left;
    const struct frame_name *b = right;
    int order = strcmp(a->series, b->series);
    return order ? order : (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

/* A series with most of its main class, such as IMG_0001 to IMG_9999, is only a numbering. */
static bool is_event(const GPtrArray *samples, const struct frame_name *frames, guint frame_count,
                     const guint stratum_sizes[STRATUM_COUNT])
{
    if (frames[0].seconds)
        return true;
    guint counts[STRATUM_COUNT] = {0};
    int main_stratum = 0;
    for (guint i = 0; i < frame_count; i++) {
        int stratum = get_stratum(&get_sample(samples, frames[i].index)->sample);
        if (++counts[stratum] > counts[main_stratum])
            main_stratum = stratum;
    }
    return 3 * counts[main_stratum] <= 2 * stratum_sizes[main_stratum];
}

static void unite_events(const GPtrArray *samples, guint *parents)
{
    g_autoptr(GRegex) time_pattern =
        g_regex_new("((?:19|20)\\d\\d)\\D?(\\d\\d)\\D?(\\d\\d)\\D?(\\d\\d)\\D?(\\d\\d)\\D?(\\d\\d)",
                    G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GArray) names =
        g_array_sized_new(FALSE, FALSE, sizeof(struct frame_name), samples->len);
    g_array_set_clear_func(names, clear_frame_name);
    guint stratum_sizes[STRATUM_COUNT] = {0};
    for (guint i = 0; i < samples->len; i++) {
        struct frame_name name = parse_frame_name(get_sample(samples, i), time_pattern);
        name.index = i;
        g_array_append_val(names, name);
        stratum_sizes[get_stratum(&get_sample(samples, i)->sample)]++;
    }
    g_array_sort(names, compare_frame_names);
    const struct frame_name *frames = (const struct frame_name *)names->data;
    for (guint start = 0, end = 1; start < names->len; start = end++) {
        while (end < names->len && g_str_equal(frames[end].series, frames[start].series) &&
               frames[end].seconds - frames[end - 1].seconds <= MAX_EVENT_GAP_SECONDS)
            end++;
        if (end - start > 1 && is_event(samples, frames + start, end - start, stratum_sizes))
            for (guint i = start + 1; i < end; i++)
                unite(parents, frames[start].index, frames[i].index);
    }
}

static void unite_augmented_copies(const GPtrArray *samples, guint *parents)
{
    g_autoptr(GHashTable) first_indices =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < samples->len; i++) {
        const struct pending_sample *pending = get_sample(samples, i);
        if (!strstr(pending->stem, ".rf."))
            continue;
        char *source = get_source_stem(pending->key);
        void *first_index = NULL;
        if (g_hash_table_lookup_extended(first_indices, source, NULL, &first_index))
            unite(parents, GPOINTER_TO_UINT(first_index), i);
        g_hash_table_insert(first_indices, source, GUINT_TO_POINTER(i));
    }
}

guint *group_images(const GPtrArray *samples, enum grouping_level level)
{
    guint *parents = g_new(guint, samples->len);
    for (guint i = 0; i < samples->len; i++) {
        bool is_copy = i > 0 && g_str_equal(get_sample(samples, i)->sample.image,
                                            get_sample(samples, i - 1)->sample.image);
        parents[i] = is_copy ? parents[i - 1] : i;
    }
    unite_augmented_copies(samples, parents);
    if (level >= GROUP_NEAR_DUPLICATES)
        unite_near_duplicates(samples, parents);
    if (level >= GROUP_EVENTS)
        unite_events(samples, parents);
    for (guint i = 0; i < samples->len; i++)
        parents[i] = find_root(parents, i);
    return parents;
}
