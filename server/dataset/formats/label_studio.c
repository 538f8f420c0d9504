/* Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image's size. */
#include "dataset/accounting.h"
#include "dataset/formats/formats.h"

static const char *const LABEL_KEYS[] = {"rectanglelabels", "polygonlabels",  "ellipselabels",
                                         "brushlabels",     "keypointlabels", "labels"};

struct bit_reader {
    const json_t *bytes; /* an array of integers */
    gsize position;      /* in bits, most significant first */
};

static guint32 read_bits(struct bit_reader *reader, guint32 count)
{
    guint32 value = 0;
    for (guint32 i = 0; i < count; i++, reader->position++) {
        json_int_t byte = json_integer_value(json_array_get(reader->bytes, reader->position / 8));
        value = value << 1 | (guint32)(byte >> (7 - reader->position % 8) & 1);
    }
    return value;
}

/*
 * A brush is RGBA bytes, row by row, packed as: 32 bits of byte count, 5 of word size, four 4-bit
 * widths of run lengths, then runs that are either one repeated word or literal words.
 */
static bool read_brush(const struct annotation *annotation, struct object *object,
                       const json_t *bytes, GError **error)
{
    enum { CHANNEL_COUNT = 4, MIN_OPAQUE_ALPHA = 128 };
    struct bit_reader reader = {.bytes = bytes};
    gint64 value_count = read_bits(&reader, 32);
    guint32 word_bits = read_bits(&reader, 5) + 1;
    guint32 length_bits[4];
    for (int i = 0; i < 4; i++)
        length_bits[i] = read_bits(&reader, 4) + 1;
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(guint32));
    gsize bit_count = 8 * json_array_size(bytes);
    gint64 offset = 0;
    while (offset < value_count && reader.position < bit_count) {
        bool is_repeated = read_bits(&reader, 1);
        guint32 width = length_bits[read_bits(&reader, 2)];
        gint64 end = offset + 1 + read_bits(&reader, width);
        while (offset < end && reader.position < bit_count) {
            gint64 next = is_repeated ? end : offset + 1;
            /* Alpha is each pixel's last byte. */
            guint32 pixel_count = (guint32)(next / CHANNEL_COUNT - offset / CHANNEL_COUNT);
            bool is_opaque = read_bits(&reader, word_bits) >= MIN_OPAQUE_ALPHA;
            if (pixel_count)
                append_run(counts, is_opaque, pixel_count);
            offset = next;
        }
    }
    if (offset < value_count ||
        value_count != (gint64)CHANNEL_COUNT * annotation->width * annotation->height)
        return fail(error, ERROR_INVALID_ARGUMENT, "a brush's 'rle' is not a %dx%d mask",
                    annotation->width, annotation->height);
    struct run_lengths runs = {.width = annotation->width,
                               .height = annotation->height,
                               .counts = g_steal_pointer(&counts)};
    if (!object_set_runs(object, runs, error))
        return false;
    object->labeled.box =
        box_scale(object->labeled.box, 1 / (float)runs.width, 1 / (float)runs.height);
    return true;
}

static GArray *parse_percentages(const json_t *array, GError **error)
{
    GArray *numbers = parse_json_numbers(array, error);
    for (guint i = 0; numbers && i < numbers->len; i++)
        g_array_index(numbers, float, i) /= 100;
    return numbers;
}

static GArray *get_percentages(const json_t *value, const char *first, const char *second,
                               GError **error)
{
    json_auto_t *array =
        json_pack("[O?O?O?O?]", json_object_get(value, "x"), json_object_get(value, "y"),
                  json_object_get(value, first), json_object_get(value, second));
    GArray *numbers = parse_percentages(array, error);
    if (numbers)
        g_array_set_size(numbers, 4);
    return numbers;
}

static bool read_geometry(const struct annotation *annotation, struct object *object,
                          const json_t *value, GError **error)
{
    if (json_object_get(value, "rle"))
        return read_brush(annotation, object, json_object_get(value, "rle"), error);
    if (json_object_get(value, "points")) {
        g_autoptr(GArray) points = parse_percentages(json_object_get(value, "points"), error);
        return points && object_add_polygon(object, points, error);
    }
    bool is_ellipse = json_object_get(value, "radiusX") != NULL;
    g_autoptr(GArray) numbers = is_ellipse ? get_percentages(value, "radiusX", "radiusY", error)
                                           : get_percentages(value, "width", "height", error);
    if (!numbers)
        return false;
    const float *v = (const float *)numbers->data;
    object->rotation = parse_json_rotation(value);
    object->rotates_about_corner = !is_ellipse;
    if (is_ellipse)
        object_add_ellipse(object,
                           box_from_corners(v[0] - v[2], v[1] - v[3], v[0] + v[2], v[1] + v[3]));
    else
        object->labeled.box = box_from_corners(v[0], v[1], v[0] + v[2], v[1] + v[3]);
    return true;
}

static bool has_geometry(const json_t *value)
{
    return json_object_get(value, "x") || json_object_get(value, "points") ||
           json_object_get(value, "rle") || json_object_get(value, "vertices");
}

static const json_t *get_region_labels(const json_t *value)
{
    for (gsize i = 0; i < G_N_ELEMENTS(LABEL_KEYS); i++)
        if (json_array_size(json_object_get(value, LABEL_KEYS[i])))
            return json_object_get(value, LABEL_KEYS[i]);
    return NULL;
}

/* `result` has the image's size, and `value` the geometry and labels. They may be one object. */
static bool read_region(import_state *state, struct annotation *annotation, const json_t *result,
                        const json_t *value, GError **error)
{
    const json_t *labels = get_region_labels(value);
    if (!labels)
        return fail(error, ERROR_INVALID_ARGUMENT, "a region has no label");
    annotation->width = parse_json_dimension(json_object_get(result, "original_width"));
    annotation->height = parse_json_dimension(json_object_get(result, "original_height"));
    bool is_keypoint = json_object_get(value, "x") && !json_object_get(value, "height") &&
                       !json_object_get(value, "radiusX");
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *label = json_string_value(json_array_get(labels, i));
        if (is_keypoint) {
            g_autoptr(GArray) point = get_percentages(value, "x", "y", error);
            if (!point || !annotation_add_object(annotation,
                                                 object_new_marker(state, label, point, 0), error))
                return false;
            continue;
        }
        struct object *object = annotation_start_object(state, annotation, label, 0, error);
        if (!object || !read_geometry(annotation, object, value, error))
            return false;
    }
    return true;
}

static void add_choices(import_state *state, struct annotation *annotation, const json_t *choices)
{
    for (size_t i = 0; i < json_array_size(choices); i++) {
        /* A taxonomy's choice is a path, which ends with the class. */
        const json_t *choice = json_array_get(choices, i);
        if (json_is_array(choice))
            choice = json_array_get(choice, json_array_size(choice) - 1);
        annotation_add_label(state, annotation,
                             json_is_string(choice) ? json_string_value(choice) : "");
        annotation->entry_count++;
    }
}

/* Separate Rectangle and Labels tags write one region as two results with one id. */
static GHashTable *collect_labeled_ids(const json_t *results)
{
    GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        if (json_get_string(result, "id") && get_region_labels(json_object_get(result, "value")))
            g_hash_table_add(ids, (char *)json_get_string(result, "id"));
    }
    return ids;
}

static void read_results(import_state *state, struct annotation *annotation, const json_t *results)
{
    g_autoptr(GHashTable) labeled_ids = collect_labeled_ids(results);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const json_t *value = json_object_get(result, "value");
        const json_t *choices = json_object_get(value, "choices");
        choices = choices ? choices : json_object_get(value, "taxonomy");
        const char *id = json_get_string(result, "id");
        bool is_attribute =
            !get_region_labels(value) && id && g_hash_table_contains(labeled_ids, id);
        if (choices && !has_geometry(value) && !is_attribute) {
            add_choices(state, annotation, choices);
            continue;
        }
        annotation->entry_count++;
        GError *error = NULL;
        /* Relations, ratings and text say nothing about what is where. */
        if (is_attribute || (!has_geometry(value) && !get_region_labels(value)))
            annotation->skipped_count++;
        else
            read_region(state, annotation, result, value, &error);
        annotation_set_error(annotation, 0, error);
    }
}

void add_label_studio_regions(import_state *state, struct annotation *annotation,
                              const json_t *regions)
{
    annotation->is_normalized = true;
    annotation->coverage = BOXES_COMPLETE;
    for (size_t i = 0; i < json_array_size(regions); i++) {
        GError *error = NULL;
        annotation->entry_count++;
        read_region(state, annotation, json_array_get(regions, i), json_array_get(regions, i),
                    &error);
        annotation_set_error(annotation, annotation->line, error);
    }
}

char *get_label_studio_image_path(const char *url)
{
    /* Local storage is served as /data/local-files/?d=PATH. */
    const char *local_path = strstr(url, "?d=");
    if (local_path)
        return g_strdup(local_path + strlen("?d="));
    return g_strndup(url, strstr(url, "://") ? strcspn(url, "?") : strlen(url));
}

/* The labeling configuration names the field that holds the image. */
static char *find_image_path(json_t *fields)
{
    const char *key;
    json_t *value;
    json_object_foreach (fields, key, value) {
        g_autofree char *path =
            json_is_string(value) ? get_label_studio_image_path(json_string_value(value)) : NULL;
        if (path && !g_str_equal(key, "file_upload") && path_has_image_extension(path))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* The one marked as ground truth, or else the latest that was not cancelled. */
static const json_t *select_submission(const json_t *submissions)
{
    const json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(submissions); i++) {
        const json_t *submission = json_array_get(submissions, i);
        if (json_get_boolean(submission, "was_cancelled"))
            continue;
        int order =
            json_get_boolean(submission, "ground_truth") - json_get_boolean(best, "ground_truth");
        if (order == 0)
            order = g_strcmp0(json_get_string(submission, "updated_at"),
                              json_get_string(best, "updated_at"));
        if (!best || order >= 0)
            best = submission;
    }
    return best;
}

static struct annotation *start_task(import_state *state, struct file *file, json_t *fields)
{
    g_autofree char *path = find_image_path(fields);
    struct annotation *annotation = annotation_new(state, file, FORMAT_LABEL_STUDIO, path);
    annotation->is_normalized = true;
    annotation->split = find_split_in_file_name(file->path);
    return annotation;
}

static void read_task(import_state *state, struct file *file, json_t *task)
{
    struct annotation *annotation = start_task(state, file, json_object_get(task, "data"));
    const json_t *submissions = json_object_get(task, "annotations");
    submissions = submissions ? submissions : json_object_get(task, "completions");
    const json_t *selected = select_submission(submissions);
    if (selected) {
        read_results(state, annotation, json_object_get(selected, "result"));
    } else {
        annotation->coverage = BOXES_UNKNOWN;
        add_warning(state, file->path, 0,
                    "the labels of '%.200s' are unknown: its task has no annotation",
                    annotation->image_name ? annotation->image_name : "");
    }
    for (size_t i = 0; i < json_array_size(submissions); i++) {
        const json_t *submission = json_array_get(submissions, i);
        int result_count = (int)json_array_size(json_object_get(submission, "result"));
        if (submission == selected || !result_count)
            continue;
        annotation->entry_count += result_count;
        annotation->reported_count += result_count;
        add_warning(state, file->path, 0,
                    "annotation %" G_GINT64_FORMAT
                    " of '%.200s' is not used: it is cancelled or superseded",
                    json_get_integer(submission, "id"),
                    annotation->image_name ? annotation->image_name : "");
    }
}

/* JSON-MIN has a field for each tag. Only a conventional name tells a choice from task data. */
static bool is_choice(const char *key, const json_t *value)
{
    static const char *const CHOICE_KEYS[] = {"choice", "choices", "label", "class", NULL};
    return json_is_string(value) && g_strv_contains(CHOICE_KEYS, key);
}

static void read_flat_task(import_state *state, struct file *file, json_t *task)
{
    struct annotation *annotation = start_task(state, file, task);
    const char *key;
    json_t *value;
    json_object_foreach (task, key, value) {
        json_auto_t *single_choice = is_choice(key, value) ? json_pack("[O]", value) : NULL;
        if (has_geometry(json_array_get(value, 0)))
            add_label_studio_regions(state, annotation, value);
        else
            add_choices(state, annotation,
                        single_choice ? single_choice : json_object_get(value, "choices"));
    }
    if (!json_is_integer(json_object_get(task, "annotation_id")))
        annotation->coverage = annotation->entry_count ? BOXES_COMPLETE : BOXES_UNKNOWN;
}

static bool is_task(const json_t *value)
{
    return json_is_object(json_object_get(value, "data")) &&
           (json_object_get(value, "annotations") || json_object_get(value, "completions"));
}

/* Whether some element has the fields of a JSON-MIN task with a label. */
static bool has_flat_tasks(const json_t *tasks)
{
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        json_t *task = json_array_get(tasks, i);
        const char *key;
        json_t *value;
        json_object_foreach (task, key, value) {
            const json_t *first = json_array_get(value, 0);
            if ((has_geometry(first) && get_region_labels(first)) ||
                (json_object_get(task, "annotation_id") && is_choice(key, value)))
                return true;
        }
    }
    return false;
}

void read_label_studio(import_state *state)
{
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (!is_unread(file, FILE_JSON))
            continue;
        json_t *document = file->json;
        json_t *synced_task = json_object_get(document, "task");
        if (is_task(document)) {
            read_task(state, file, document);
        } else if (json_object_get(synced_task, "data") && json_object_get(document, "result")) {
            /* A target storage has a file for each annotation, with its task inside. */
            json_auto_t *task =
                json_pack("{s:O, s:[O]}", "data", json_object_get(synced_task, "data"),
                          "annotations", document);
            read_task(state, file, task);
        } else if (is_task(json_array_get(document, 0))) {
            for (size_t j = 0; j < json_array_size(document); j++)
                read_task(state, file, json_array_get(document, j));
        } else if (has_flat_tasks(document)) {
            for (size_t j = 0; j < json_array_size(document); j++)
                read_flat_task(state, file, json_array_get(document, j));
        } else {
            continue;
        }
        finish_file(file);
    }
}
