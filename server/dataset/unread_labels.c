#include "dataset/unread_labels.h"

#include "base/names.h"
#include "dataset/accounting.h"
#include "dataset/match.h"

const char EXPECTED_FORMATS[] =
    "a directory for each class; YOLO, Pascal VOC, labelme, COCO, CVAT, Label Studio or CSV "
    "labels; PNG masks in masks/; or images alone";

/* Matched against a file's path. */
static const char BY_PRODUCTS[] =
    "(^|/)(readme|licen[cs]e|copying|citation|notice|changelog)[^/]*$"
    "|\\.(md|rst|pdf|html|py|sh|ipynb|log|cache|cfg|data|xmp|aae|[tjp][fg]w|prj|aux\\.xml)$"
    "|(^|/)(notes\\.json|flags\\.txt|predefined_classes\\.txt|dataset_meta\\.json)$";
/* These repeat what the label files or masks say, so they are by-products only beside those. */
static const char REDUNDANT_LABELS[] = "(^|/)(ImageSets/|SegmentationClass\\w*/.*\\.npy$)";
/* Matched against a text file's content. */
static const char LABEL_KEYWORDS[] =
    "\"(annotations|shapes|regions|rectanglelabels)\"|<annotation|\\b(x_?min|bbox|bndbox)\\b"
    "|\\A\\s*\\d+([ \\t,;]+[-+.\\de]+){4}";
static const char OPAQUE_LABEL_EXTENSIONS[] =
    "xls xlsx ods parquet arrow feather tfrecord record mat pkl pickle npz h5 hdf5 db sqlite "
    "geojson datum zip tar gz tgz 7z rar";

/* No directory key is a bare slash. */
static const char ANY_DIRECTORY[] = "/";

/* Whether the sample would be stored as a negative, or with no label at all. */
static bool lacks_objects(const struct pending_sample *pending)
{
    for (GSList *node = pending->annotations; node; node = node->next) {
        const struct annotation *annotation = node->data;
        if (annotation->objects || annotation->format == FORMAT_MASKS)
            return false;
    }
    return !pending->rejection;
}

/* In a dataset with boxes, a doubtful image with no objects has unknown boxes. */
static bool doubt_sample(import_state *state, struct pending_sample *pending,
                         const struct file *file, int line, const char *reason)
{
    bool is_classified = !state->located_count && pending->sample.label != NO_LABEL;
    if (is_classified || !lacks_objects(pending))
        return false;
    mark_doubtful(state, pending, file, line, reason);
    return true;
}

static guint doubt_samples_named(import_state *state, const char *name, const struct file *file,
                                 const char *reason)
{
    guint count = 0;
    for (GSList *node = find_samples_by_name(state, name); node; node = node->next)
        count += doubt_sample(state, node->data, file, file->error_line, reason);
    return count;
}

/* Doubts each image whose file name appears in `text`. */
static guint doubt_mentioned_samples(import_state *state, const char *text, const struct file *file,
                                     const char *reason)
{
    static const char DELIMITERS[] = "\"'<>,;|/\\\t\r\n";
    guint count = 0;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (text += strspn(text, DELIMITERS); *text; text += strspn(text, DELIMITERS)) {
        gsize length = strcspn(text, DELIMITERS);
        char *token = g_strstrip(g_strndup(text, length));
        text += length;
        /* A row such as "a.jpg 0" has the name first. */
        if (!path_has_image_extension(token))
            token[strcspn(token, " ")] = '\0';
        /* A bare number is more likely a coordinate than a stem. */
        bool is_number = !token[strspn(token, G_CSET_DIGITS ".")];
        if (!is_number && find_samples_by_name(state, token) &&
            !g_hash_table_contains(seen, token)) {
            g_hash_table_add(seen, token);
            count += doubt_samples_named(state, token, file, reason);
        } else {
            g_free(token);
        }
    }
    return count;
}

static guint doubt_unannotated_samples(import_state *state, const struct file *file,
                                       const char *reason)
{
    guint count = 0;
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        if (!pending->annotations && !pending->is_doubtful)
            count += doubt_sample(state, pending, file, file->error_line, reason);
    }
    return count;
}

static bool fail_for_unread_file(const import_state *state, const struct file *file,
                                 const char *reason, GError **error)
{
    return fail(error, ERROR_INVALID_ARGUMENT,
                "%s seems to hold labels for images such as %s, but %s; expected %s", file->path,
                get_pending_sample(state, 0)->image->path, reason, EXPECTED_FORMATS);
}

static bool has_label_files(const import_state *state)
{
    for (int format = 0; format < FORMAT_COUNT; format++)
        if (names_find(state->formats, label_format_names[format]) >= 0)
            return true;
    return false;
}

struct unread_files {
    GRegex *label_keywords;
    bool has_label_files;
    bool has_doubted_all; /* every unannotated sample is doubtful already */
};

static bool account_for_unread_file(import_state *state, struct unread_files *context,
                                    struct file *file, GError **error)
{
    const char *reason = file->error ? file->error->message : "its format is not recognized";
    g_autofree char *serialized = file->json ? json_dumps(file->json, JSON_COMPACT) : NULL;
    const char *text = serialized ? serialized : file->text;
    bool has_keywords = text && g_regex_match(context->label_keywords, text, 0, NULL);
    g_autofree char *stem = path_get_stem(file->path);
    bool is_sidecar = find_samples_by_name(state, stem) != NULL;

    guint doubted_count = doubt_samples_named(state, stem, file, reason);
    if (text && !is_sidecar)
        doubted_count += doubt_mentioned_samples(state, text, file, reason);
    bool may_label_any_image =
        !is_sidecar && (has_keywords || path_has_extension(file->path, OPAQUE_LABEL_EXTENSIONS));
    if (may_label_any_image && !context->has_doubted_all) {
        context->has_doubted_all = true;
        doubted_count += doubt_unannotated_samples(state, file, reason);
    }
    /* Neither directory names nor the other splits' files can stand in for these labels. */
    bool is_only_source = !context->has_label_files && (has_keywords || doubted_count);
    bool is_damaged_collection = file->error && has_keywords && !is_sidecar && doubted_count;
    if ((is_only_source && (has_keywords || !is_sidecar)) || is_damaged_collection)
        return fail_for_unread_file(state, file, reason, error);

    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "not read: %s", reason);
    if (doubted_count)
        g_string_append_printf(message, "; the labels of %u images are unknown", doubted_count);
    report_file(state, file, file->error_line, message->str);
    return true;
}

static bool account_for_unread_files(import_state *state, GError **error)
{
    GRegexCompileFlags flags = G_REGEX_CASELESS | G_REGEX_RAW;
    g_autoptr(GRegex) by_products = g_regex_new(BY_PRODUCTS, flags, 0, NULL);
    g_autoptr(GRegex) redundant_labels = g_regex_new(REDUNDANT_LABELS, flags, 0, NULL);
    g_autoptr(GRegex) label_keywords = g_regex_new(LABEL_KEYWORDS, flags, 0, NULL);
    struct unread_files context = {.label_keywords = label_keywords,
                                   .has_label_files = has_label_files(state)};
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (file->kind == FILE_IMAGE || !is_unread(file, file->kind))
            continue;
        if (g_regex_match(by_products, file->path, 0, NULL) ||
            (context.has_label_files && g_regex_match(redundant_labels, file->path, 0, NULL)))
            file->disposition = DISPOSITION_SKIPPED;
        else if (!account_for_unread_file(state, &context, file, error))
            return false;
    }
    return true;
}

/* Annotations with labels that matched no image, and that one directory's images could own. */
struct orphan_group {
    const struct annotation *example;
    guint count;
};

static char *describe_orphan(const struct annotation *annotation)
{
    if (annotation->is_named_for_image)
        return g_strdup("no single image has this file's name");
    if (annotation->image_name)
        return g_strdup_printf("no single image in the archive matches '%.200s'",
                               annotation->image_name);
    return g_strdup(annotation->error ? annotation->error->message : "an entry names no image");
}

/*
 * Any unannotated image in the group's directory could be a renamed owner, so none is a negative.
 * Only as many as there are orphans count toward the doubt limit.
 */
static void doubt_possible_owners(import_state *state, GHashTable *groups_by_key)
{
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        struct orphan_group *group =
            g_hash_table_lookup(groups_by_key, pending->image->directory->key);
        group = group ? group : g_hash_table_lookup(groups_by_key, ANY_DIRECTORY);
        if (!group || pending->annotations || pending->rejection || !state->located_count)
            continue;
        const struct annotation *example = group->example;
        if (group->count && !pending->is_doubtful) {
            g_autofree char *reason = describe_orphan(example);
            mark_doubtful(state, pending, example->file, example->line, reason);
            group->count--;
        }
        pending->boxes_unknown = true;
        add_warning(
            state, pending->image->path, 0,
            "its boxes are unknown: it has no labels, and %s has labels that match no image",
            example->file->path);
    }
}

/* The entries of an orphan that names no image could belong to any image in the same file. */
static void doubt_empty_siblings(import_state *state, const struct annotation *orphan,
                                 const char *reason)
{
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        for (GSList *node = pending->annotations; node; node = node->next)
            if (((struct annotation *)node->data)->file == orphan->file)
                doubt_sample(state, pending, orphan->file, orphan->line, reason);
    }
}

static GHashTable *collect_image_directory_keys(const import_state *state)
{
    GHashTable *keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < state->samples->len; i++)
        g_hash_table_add(keys, get_pending_sample(state, i)->image->directory->key);
    return keys;
}

static bool account_for_orphans(import_state *state, GError **error)
{
    g_autoptr(GHashTable) image_keys = collect_image_directory_keys(state);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const struct file *last_doubted_file = NULL;
    for (guint i = 0; i < state->annotations->len; i++) {
        struct annotation *annotation = state->annotations->pdata[i];
        struct file *file = annotation->file;
        if (annotation->is_bound)
            continue;
        if (annotation->is_speculative) {
            annotation->entry_count = 0; /* it is accounted for as an unread file */
            continue;
        }
        g_autofree char *reason = describe_orphan(annotation);
        bool has_labels = annotation->entry_count > annotation->skipped_count;
        if (has_labels && !has_label_files(state))
            return fail(error, ERROR_INVALID_ARGUMENT,
                        "no %s label matches an image such as %s. For example, %s: %s; expected %s",
                        label_format_names[annotation->format],
                        get_pending_sample(state, 0)->image->path, file->path, reason,
                        EXPECTED_FORMATS);
        report_file(state, file, annotation->line, reason);
        if (!has_labels)
            continue;
        if (!annotation->is_named_for_image && !annotation->image_name &&
            file != last_doubted_file) {
            doubt_empty_siblings(state, annotation, reason);
            last_doubted_file = file;
        }
        const char *key = file->directory->key;
        if (!annotation->is_named_for_image || !g_hash_table_contains(image_keys, key))
            key = ANY_DIRECTORY;
        if (!g_hash_table_contains(groups, key))
            g_hash_table_insert(groups, (char *)key, g_new0(struct orphan_group, 1));
        struct orphan_group *group = g_hash_table_lookup(groups, key);
        group->example = group->example ? group->example : annotation;
        group->count++;
    }
    doubt_possible_owners(state, groups);
    return true;
}

bool account_for_unread_labels(import_state *state, GError **error)
{
    return account_for_orphans(state, error) && account_for_unread_files(state, error);
}

/* A photo with the mask's size and with its stem, or its stem without a suffix such as "_gt". */
static struct pending_sample *find_masked_photo(const import_state *state,
                                                const struct pending_sample *mask_sample)
{
    g_autofree char *stem = g_strdup(mask_sample->stem);
    for (gsize length = strlen(stem); length > 0; length--) {
        if (stem[length] && !strchr("_-.", stem[length]))
            continue;
        stem[length] = '\0';
        for (GSList *node = g_hash_table_lookup(state->samples_by_stem, stem); node;
             node = node->next) {
            const struct file *photo = ((struct pending_sample *)node->data)->image;
            /* One that is already excluded, for having no class, is never decoded. */
            bool has_same_size = !photo->width || (photo->width == mask_sample->image->width &&
                                                   photo->height == mask_sample->image->height);
            if (!photo->looks_like_mask && has_same_size)
                return node->data;
        }
    }
    return NULL;
}

void reject_unrecognized_masks(import_state *state)
{
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        struct pending_sample *photo =
            pending->image->looks_like_mask ? find_masked_photo(state, pending) : NULL;
        if (!photo)
            continue;
        g_autofree char *reason = g_strdup_printf(
            "it looks like a mask of %s; masks are read from masks/, or as NAME_mask.png",
            photo->image->path);
        exclude_sample(pending, pending->image, 0, reason);
        if (photo->rejection || lacks_objects(photo)) {
            mark_doubtful(state, photo, pending->image, 0, reason);
            pending->is_doubtful = true;
        }
    }
}
