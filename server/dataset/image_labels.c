#include "dataset/image_labels.h"

#include "base/names.h"
#include "dataset/accounting.h"
#include "dataset/annotation.h"

static bool has_objects(const struct pending_sample *pending)
{
    for (GSList *node = pending->annotations; node; node = node->next)
        if (((const struct annotation *)node->data)->objects)
            return true;
    return false;
}

static enum box_coverage get_box_coverage(const struct pending_sample *pending)
{
    enum box_coverage coverage = BOXES_UNSPECIFIED;
    for (GSList *node = pending->annotations; node; node = node->next)
        coverage = MAX(coverage, ((const struct annotation *)node->data)->coverage);
    return coverage;
}

/* Returns false if the image has more than one label. */
static bool apply_label(import_state *state, struct pending_sample *pending,
                        const struct annotation *annotation)
{
    g_autoptr(GError) error = NULL;
    int class = intern_object_class(state, annotation->label, &error);
    if (class == CLASS_BACKGROUND)
        class = intern_class(state, annotation->label, &error);
    if (error)
        reject_sample(state, pending, annotation->file, annotation->line, error->message);
    else if (class == CLASS_IGNORED)
        exclude_sample(pending, annotation->file, annotation->line, "it is flagged __ignore__");
    if (class < 0)
        return true;
    bool is_consistent = pending->sample.label == NO_LABEL || pending->sample.label == class;
    pending->sample.label = class;
    return is_consistent && !annotation->has_several_labels;
}

static void apply_labels(import_state *state, struct pending_sample *pending)
{
    bool is_consistent = true;
    for (GSList *node = pending->annotations; node; node = node->next)
        if (((struct annotation *)node->data)->label)
            is_consistent &= apply_label(state, pending, node->data);
    if (is_consistent)
        return;
    pending->sample.label = NO_LABEL;
    if (!has_objects(pending)) {
        reject_sample(state, pending, pending->image, 0, "it must be in exactly one class");
        return;
    }
    for (GSList *node = pending->annotations; node; node = node->next) {
        struct annotation *annotation = node->data;
        if (!annotation->label)
            continue;
        add_warning(state, annotation->file->path, annotation->line,
                    "the whole-image labels of %s are not used: it may have only one",
                    pending->image->path);
        annotation->reported_count += annotation->label_count;
        annotation->label_count = 0;
    }
}

static void apply_annotation(import_state *state, struct pending_sample *pending,
                             struct annotation *annotation)
{
    annotation->file->is_parsed = true;
    if (!pending->sample.prelabel)
        pending->sample.prelabel = g_steal_pointer(&annotation->prelabel);
    if (annotation->error)
        reject_sample(state, pending, annotation->file, annotation->line,
                      annotation->error->message);
    if (annotation->split != SPLIT_NONE && !pending->has_declared_split)
        pending->sample.split = annotation->split;
    if (annotation->format != FORMAT_MASKS)
        return;
    if (pending->mask) {
        g_autofree char *reason = g_strdup_printf("%s is its mask too", pending->mask->path);
        reject_sample(state, pending, annotation->file, 0, reason);
    }
    pending->mask = annotation->file;
}

/* Of the first `declared_count` classes, all but the trailing ones that only label whole images. */
static int count_located_classes(const import_state *state, int declared_count)
{
    bool labels_images[MASK_UNKNOWN] = {0};
    bool marks_objects[MASK_UNKNOWN] = {0};
    bool locates_anything = false;
    for (guint i = 0; i < state->samples->len; i++) {
        const struct pending_sample *pending = get_pending_sample(state, i);
        locates_anything |= pending->mask || get_box_coverage(pending) == BOXES_COMPLETE;
        if (pending->sample.label != NO_LABEL) {
            labels_images[pending->sample.label] = true;
            marks_objects[pending->sample.label] |= pending->mask != NULL;
        }
        for (GSList *node = pending->annotations; node; node = node->next) {
            for (guint j = 0; j < annotation_get_object_count(node->data); j++) {
                int class = annotation_get_object(node->data, j)->labeled.class;
                if (class >= 0)
                    marks_objects[class] = true;
            }
        }
    }
    int count = locates_anything ? declared_count : 0;
    while (count > 0 && labels_images[count - 1] && !marks_objects[count - 1])
        count--;
    return count;
}

void apply_annotations(import_state *state)
{
    int declared_count = names_count(state->classes);
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        for (GSList *node = pending->annotations; node; node = node->next)
            apply_annotation(state, pending, node->data);
        apply_labels(state, pending);
    }
    state->located_count = count_located_classes(state, declared_count);
}

struct coverage_summary {
    bool has_boxes;
    const char *listing_format; /* a format in use that lists its negatives too */
    bool is_test_split_withheld;
};

static struct coverage_summary summarize_coverage(const import_state *state)
{
    /* A test split this large without one label file is published without its labels. */
    enum { MIN_WITHHELD_IMAGES = 10 };
    struct coverage_summary summary = {0};
    guint test_count = 0;
    bool has_test_labels = false;
    for (guint i = 0; i < state->samples->len; i++) {
        const struct pending_sample *pending = get_pending_sample(state, i);
        test_count += pending->sample.split == SPLIT_TEST;
        has_test_labels |= pending->sample.split == SPLIT_TEST && pending->annotations;
        for (GSList *node = pending->annotations; node; node = node->next) {
            const struct annotation *annotation = node->data;
            if (annotation->coverage != BOXES_COMPLETE)
                continue;
            summary.has_boxes = state->located_count > 0;
            if (annotation->format == FORMAT_COCO || annotation->format == FORMAT_CVAT ||
                annotation->format == FORMAT_LABEL_STUDIO)
                summary.listing_format = label_format_names[annotation->format];
        }
    }
    summary.is_test_split_withheld = test_count >= MIN_WITHHELD_IMAGES && !has_test_labels;
    return summary;
}

/* For an image that no label file mentions. */
static bool is_implicit_negative(import_state *state, const struct pending_sample *pending,
                                 struct coverage_summary summary)
{
    const char *path = pending->image->path;
    if (pending->image->directory->is_unlabeled)
        return false;
    if (summary.listing_format)
        add_warning(state, path, 0, "its boxes are unknown: no %s file lists it",
                    summary.listing_format);
    else if (summary.is_test_split_withheld && pending->sample.split == SPLIT_TEST)
        add_warning(state, path, 0, "its boxes are unknown: the test split has no label files");
    else
        return true;
    return false;
}

void decide_missing_labels(import_state *state)
{
    struct coverage_summary summary = summarize_coverage(state);
    bool is_classification = state->classes && !state->located_count;
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        int label = pending->sample.label;
        if (is_classification && label == NO_LABEL && !has_objects(pending))
            exclude_sample(pending, pending->image, 0, "it must be in exactly one class");
        if (pending->rejection || pending->boxes_unknown)
            continue;
        enum box_coverage coverage = get_box_coverage(pending);
        bool shows_located_class = label != NO_LABEL && label < state->located_count;
        pending->boxes_unknown =
            !summary.has_boxes || shows_located_class || coverage == BOXES_UNKNOWN ||
            (coverage == BOXES_UNSPECIFIED && !is_implicit_negative(state, pending, summary));
    }
}
