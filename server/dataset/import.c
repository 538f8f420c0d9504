#include "dataset/import.h"

#include "dataset/accounting.h"
#include "dataset/archive_index.h"
#include "dataset/auto_split.h"
#include "dataset/declared_splits.h"
#include "dataset/formats/formats.h"
#include "dataset/image_labels.h"
#include "dataset/images.h"
#include "dataset/match.h"
#include "dataset/resolve.h"
#include "dataset/statistics.h"
#include "dataset/unread_labels.h"

static bool check_has_images(const import_state *state, GError **error)
{
    if (state->samples->len)
        return true;
    if (!state->files->len)
        return fail(error, ERROR_INVALID_ARGUMENT, "the archive is empty; expected %s",
                    EXPECTED_FORMATS);
    const struct file *example = get_file(state, 0);
    return fail(error, ERROR_INVALID_ARGUMENT,
                "the archive has %u files, such as %s but no images%s%s; expected %s",
                state->files->len, example->path, example->error ? ", and " : "",
                example->error ? example->error->message : "", EXPECTED_FORMATS);
}

static bool read_labels(import_state *state, GError **error)
{
    if (!read_yolo_configs(state, error) || !read_class_lists(state, error) ||
        !read_split_lists(state, error))
        return false;
    /* YOLO's ids index the classes, so it runs before any other reader adds one. */
    read_yolo(state);
    read_tables(state);
    read_xml_files(state);
    read_labelme(state);
    read_coco(state);
    read_label_studio(state);
    read_masks(state);
    match_annotations(state);
    apply_annotations(state);
    if (!read_class_directories(state, error) || !account_for_unread_labels(state, error))
        return false;
    decide_missing_labels(state);
    return check_doubt_limit(state, error);
}

static void attach_mask_file(import_state *state, struct pending_sample *pending)
{
    sample *s = &pending->sample;
    const struct file *content = resolve_hard_link(pending->mask);
    if (!content->error && content->width == s->width && content->height == s->height) {
        s->mask = g_strdup(content->hash);
        return;
    }
    g_autofree char *message =
        content->error ? g_strdup_printf("left out: %s", content->error->message)
                       : g_strdup_printf("left out: it is %dx%d, but its image is %dx%d upright",
                                         content->width, content->height, s->width, s->height);
    report_file(state, pending->mask, 0, message);
    mark_doubtful(state, pending, pending->mask, 0, message);
}

static bool complete_sample(import_state *state, struct pending_sample *pending,
                            struct import_sink sink, GError **error)
{
    const struct file *content = resolve_hard_link(pending->image);
    if (content->error)
        exclude_sample(pending, pending->image, 0, content->error->message);
    if (pending->rejection)
        return true;
    pending->sample.image = g_strdup(content->hash);
    pending->sample.width = content->width;
    pending->sample.height = content->height;
    g_autoptr(mask) drawn = resolve_objects(state, pending);
    if (pending->mask && !pending->rejection)
        attach_mask_file(state, pending);
    if (!drawn)
        return true;
    record_mask_classes(state, drawn);
    g_autoptr(GBytes) png = mask_encode_png(drawn);
    pending->sample.mask = sink.store_file(sink.context, png, error);
    return pending->sample.mask != NULL;
}

/* Moves the labels of `copy`, which is in a class's directory, to `target`. */
static void merge_sample(sample *target, sample *copy)
{
    target->label = copy->label;
    if (!target->boxes || !target->boxes->len) {
        g_clear_pointer(&target->boxes, g_array_unref);
        target->boxes = g_steal_pointer(&copy->boxes);
    }
    if (!target->mask)
        target->mask = g_steal_pointer(&copy->mask);
    target->split = MAX(target->split, copy->split);
}

/* An image that is in a class's directory and also beside its label files is one sample. */
static void merge_copies(import_state *state)
{
    for (guint i = 0; state->located_count && i < state->samples->len; i++) {
        struct pending_sample *copy = get_pending_sample(state, i);
        if (copy->rejection || copy->sample.label == NO_LABEL)
            continue;
        GSList *same_stem = g_hash_table_lookup(state->samples_by_stem, copy->stem);
        for (; same_stem && !copy->is_merged; same_stem = same_stem->next) {
            struct pending_sample *other = same_stem->data;
            copy->is_merged = !other->rejection && other->sample.label == NO_LABEL &&
                              g_str_equal(other->sample.image, copy->sample.image);
            if (copy->is_merged)
                merge_sample(&other->sample, &copy->sample);
        }
    }
}

static int compare_uncertainties(const void *left, const void *right)
{
    const struct prelabel *a = ((const struct pending_sample *)left)->sample.prelabel;
    const struct prelabel *b = ((const struct pending_sample *)right)->sample.prelabel;
    float difference = (b ? b->uncertainty : -1) - (a ? a->uncertainty : -1);
    return (difference > 0) - (difference < 0);
}

static json_t *store_samples(const import_state *state, struct import_sink sink, GError **error)
{
    g_autofree char *format = g_strjoinv("+", state->formats);
    json_auto_t *report = dataset_stats_new(format, state->classes, state->located_count);
    for (int class = 0; class < state->located_count; class++)
        if (state->is_class_masked[class])
            json_array_append_new(json_object_get(report, "mask_classes"),
                                  json_string(state->classes[class]));
    for (guint i = 0; i < state->samples->len; i++) {
        const struct pending_sample *pending = get_pending_sample(state, i);
        if (pending->rejection || pending->is_merged)
            continue;
        json_auto_t *record = sample_to_json(&pending->sample, state->classes);
        if (!dataset_stats_add(report, record, error) ||
            !sink.store_sample(sink.context, record, error))
            return NULL;
    }
    write_accounts(state, report);
    return json_incref(report);
}

json_t *dataset_import(int archive, struct import_sink sink, GError **error)
{
    g_autoptr(import_state) state = import_state_new();
    if (!index_archive(state, archive, error) || !check_has_images(state, error) ||
        !read_labels(state, error) || !store_images(state, archive, sink, error))
        return NULL;
    reject_ambiguous_matches(state);
    reject_unrecognized_masks(state);
    for (guint i = 0; i < state->samples->len; i++)
        if (!complete_sample(state, get_pending_sample(state, i), sink, error))
            return NULL;
    if (!check_doubt_limit(state, error) || !check_anything_usable(state, error))
        return NULL;
    merge_copies(state);
    close_accounts(state);
    assign_validation_split(state);
    /* Model-labeled samples come first, least certain first. The sort is stable. */
    g_ptr_array_sort_values(state->samples, compare_uncertainties);
    return store_samples(state, sink, error);
}
