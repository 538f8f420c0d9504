#include "dataset/auto_split.h"

#include "dataset/accounting.h"
#include "dataset/image_groups.h"

#include <stdlib.h>

enum { IMAGES_PER_VALIDATION_IMAGE = 5 };

/* A stratum with at least this fraction of the images must be in the validation split. */
static const double MAJOR_STRATUM_FRACTION = 0.1;

/* A smaller dataset's validation metrics are too noisy for leakage to be worth a warning. */
enum { MIN_IMAGES_FOR_LEAKAGE_WARNING = 50 };

static bool is_stored(const struct pending_sample *pending)
{
    return !pending->rejection && !pending->is_merged;
}

bool needs_automatic_split(const import_state *state)
{
    for (guint i = 0; i < state->samples->len; i++) {
        const struct pending_sample *pending = get_pending_sample(state, i);
        if (is_stored(pending) && pending->sample.split == SPLIT_VAL)
            return false;
    }
    return state->classes != NULL;
}

static int compare_hashes(const void *a, const void *b)
{
    return strcmp(((const struct pending_sample *)a)->sample.image,
                  ((const struct pending_sample *)b)->sample.image);
}

/* A partition of the training samples that is being built. */
struct partition {
    const GPtrArray *samples;
    const guint *roots;
    guint *next_members; /* a list through each group, from its root; 0 ends it */
    int sizes[STRATUM_COUNT], targets[STRATUM_COUNT], validation_counts[STRATUM_COUNT];
};

static sample *get_sample(const struct partition *partition, guint index)
{
    return &((struct pending_sample *)partition->samples->pdata[index])->sample;
}

/* Moves a group to `split`. Returns the change in the distance from the strata's targets. */
static int move_group(struct partition *partition, guint root, enum split split)
{
    int change = 0;
    guint index = root;
    do {
        sample *s = get_sample(partition, index);
        int stratum = get_stratum(s);
        int *count = &partition->validation_counts[stratum];
        change -= abs(*count - partition->targets[stratum]);
        *count += split == SPLIT_VAL ? 1 : -1;
        change += abs(*count - partition->targets[stratum]);
        s->split = split;
        index = partition->next_members[index];
    } while (index);
    return change;
}

/* Whether a stratum of this group has most of its images in the validation split. */
static bool starves_training(const struct partition *partition, guint root)
{
    guint index = root;
    do {
        int stratum = get_stratum(get_sample(partition, index));
        if (2 * partition->validation_counts[stratum] > partition->sizes[stratum])
            return true;
        index = partition->next_members[index];
    } while (index);
    return false;
}

static bool is_unrepresented(const struct partition *partition, int stratum)
{
    return partition->targets[stratum] && !partition->validation_counts[stratum];
}

static bool has_unrepresented_stratum(const struct partition *partition, guint root)
{
    guint index = root;
    do {
        if (is_unrepresented(partition, get_stratum(get_sample(partition, index))))
            return true;
        index = partition->next_members[index];
    } while (index);
    return false;
}

/* The first pass takes groups that fit the targets; the second, any that a stratum still needs. */
static void select_groups(struct partition *partition)
{
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < partition->samples->len; i++) {
            if (partition->roots[i] != i || get_sample(partition, i)->split == SPLIT_VAL)
                continue;
            bool is_needed = pass == 1 && has_unrepresented_stratum(partition, i);
            bool fits = move_group(partition, i, SPLIT_VAL) < 0;
            if (!(fits || is_needed) || starves_training(partition, i))
                move_group(partition, i, SPLIT_TRAIN);
        }
    }
}

/* Returns whether every major stratum is represented. */
static bool split_by_groups(const GPtrArray *samples, enum grouping_level level)
{
    g_autofree guint *roots = group_images(samples, level);
    g_autofree guint *next_members = g_new0(guint, samples->len);
    struct partition partition = {.samples = samples, .roots = roots, .next_members = next_members};
    for (guint i = 0; i < samples->len; i++) {
        get_sample(&partition, i)->split = SPLIT_TRAIN;
        partition.sizes[get_stratum(get_sample(&partition, i))]++;
        if (roots[i] != i) {
            next_members[i] = next_members[roots[i]];
            next_members[roots[i]] = i;
        }
    }
    /* A stratum with two images already gives one. */
    for (int stratum = 0; stratum < STRATUM_COUNT; stratum++)
        partition.targets[stratum] = (partition.sizes[stratum] + IMAGES_PER_VALIDATION_IMAGE - 2) /
                                     IMAGES_PER_VALIDATION_IMAGE;
    select_groups(&partition);

    int validation_count = 0;
    int target_count = 0;
    for (int stratum = 0; stratum < STRATUM_COUNT; stratum++) {
        bool is_major = partition.sizes[stratum] >= MAJOR_STRATUM_FRACTION * samples->len;
        if (is_major && is_unrepresented(&partition, stratum))
            return false;
        validation_count += partition.validation_counts[stratum];
        target_count += partition.targets[stratum];
    }
    return 3 * validation_count >= target_count;
}

/* The order of content hashes is a shuffle that never changes. */
static void split_training_samples(import_state *state, const GPtrArray *by_hash)
{
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    bool has_thumbnails = true;
    for (guint i = 0; i < by_hash->len; i++) {
        struct pending_sample *pending = by_hash->pdata[i];
        if (pending->sample.split == SPLIT_TRAIN) {
            g_ptr_array_add(samples, pending);
            has_thumbnails &= resolve_hard_link(pending->image)->thumbnail != NULL;
        }
    }
    if (!samples->len)
        return;
    /* There are no thumbnails if the declared validation images turned out to be unreadable. */
    if (has_thumbnails &&
        (split_by_groups(samples, GROUP_EVENTS) || split_by_groups(samples, GROUP_NEAR_DUPLICATES)))
        return;
    split_by_groups(samples, GROUP_IDENTICAL);
    if (samples->len >= MIN_IMAGES_FOR_LEAKAGE_WARNING)
        add_warning(state, ((struct pending_sample *)samples->pdata[0])->image->path, 0,
                    "too many images such as this are near-duplicates to keep them on one "
                    "side of the automatic split; data leakage may inflate the validation metrics");
}

void assign_validation_split(import_state *state)
{
    g_autoptr(GPtrArray) by_hash = g_ptr_array_new();
    for (guint i = 0; i < state->samples->len; i++)
        if (is_stored(get_pending_sample(state, i)))
            g_ptr_array_add(by_hash, get_pending_sample(state, i));
    g_ptr_array_sort_values(by_hash, compare_hashes);
    if (needs_automatic_split(state))
        split_training_samples(state, by_hash);

    for (guint i = 1; i < by_hash->len; i++) {
        const struct pending_sample *first = by_hash->pdata[i - 1];
        const struct pending_sample *second = by_hash->pdata[i];
        if (compare_hashes(first, second) == 0 && first->sample.split != second->sample.split)
            add_warning(state, second->image->path, 0,
                        "duplicate of '%s' in split '%s'; data leakage inflates the validation "
                        "metrics",
                        first->image->path, split_names[first->sample.split]);
    }
}
