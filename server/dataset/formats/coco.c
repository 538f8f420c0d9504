/*
 * COCO: a JSON file of images, categories and annotations. An image may also have `label`,
 * `boxes_unknown`, `labeled_by` and `uncertainty`, which export.c writes.
 */
#include "dataset/formats/formats.h"

struct coco_reader {
    import_state *state;
    struct file *file;
    json_t *categories_by_id, *images_by_id, *items_by_image_id; /* objects of arrays */
    enum split split;
    const char *subset;
    bool has_geometry; /* some annotation has a box or a segmentation */
    bool is_from_cvat;
};

/* Ids may be numbers or strings, and tools mix the two. */
static char *get_id(const json_t *item, const char *key)
{
    char *id = json_scalar_to_string(json_object_get(item, key));
    return id ? id : g_strdup("(none)");
}

static void add_to_group(json_t *groups, const char *id, json_t *item)
{
    if (!json_object_get(groups, id))
        json_object_set_new(groups, id, json_array());
    json_array_append(json_object_get(groups, id), item);
}

static json_t *group_by(const json_t *items, const char *key)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        g_autofree char *id = get_id(item, key);
        /* A panoptic annotation lists its image's objects. */
        const json_t *segments = json_object_get(item, "segments_info");
        for (size_t j = 0; j < json_array_size(segments); j++)
            add_to_group(groups, id, json_array_get(segments, j));
        if (!segments)
            add_to_group(groups, id, item);
    }
    return groups;
}

/* Whether the items of a group disagree on `key`, so that their id is ambiguous. */
static bool has_conflict(const json_t *group, const char *key)
{
    const char *first = json_get_string(json_array_get(group, 0), key);
    for (size_t i = 1; i < json_array_size(group); i++)
        if (g_strcmp0(json_get_string(json_array_get(group, i), key), first) != 0)
            return true;
    return false;
}

/* Declares every category but an unused parent of others, which Roboflow adds. */
static void declare_categories(import_state *state, const json_t *document)
{
    const json_t *categories = json_object_get(document, "categories");
    json_auto_t *uses = group_by(json_object_get(document, "annotations"), "category_id");
    json_auto_t *children = group_by(categories, "supercategory");
    for (size_t i = 0; i < json_array_size(categories); i++) {
        const json_t *category = json_array_get(categories, i);
        const char *name = json_get_string(category, "name");
        g_autofree char *id = get_id(category, "id");
        size_t child_count = name ? json_array_size(json_object_get(children, name)) -
                                        json_field_is(category, "supercategory", name)
                                  : 0;
        if (json_object_get(uses, id) || child_count == 0)
            intern_object_class(state, name, NULL);
    }
}

static bool read_rle(struct annotation *annotation, struct object *object,
                     const json_t *segmentation, GError **error)
{
    const json_t *counts = json_object_get(segmentation, "counts");
    const json_t *size = json_object_get(segmentation, "size");
    g_autoptr(GArray) lengths =
        mask_decode_rle(json_is_string(counts) ? json_string_value(counts) : "");
    for (size_t i = 0; i < json_array_size(counts); i++) {
        double length = json_number_value(json_array_get(counts, i));
        g_array_append_val(lengths, (gint64){(gint64)CLAMP(length, -1, G_MAXUINT32)});
    }
    if (size) {
        annotation->height = parse_json_dimension(json_array_get(size, 0));
        annotation->width = parse_json_dimension(json_array_get(size, 1));
    }
    struct run_lengths runs = {.width = annotation->width,
                               .height = annotation->height,
                               .is_column_major = true,
                               .counts =
                                   g_array_sized_new(FALSE, FALSE, sizeof(guint32), lengths->len)};
    for (guint i = 0; i < lengths->len; i++) {
        /* A negative length becomes one that object_set_runs() rejects. */
        guint64 length = g_array_index(lengths, guint64, i);
        g_array_append_val(runs.counts, (guint32){(guint32)MIN(length, G_MAXUINT32)});
    }
    return object_set_runs(object, runs, error);
}

static bool read_polygons(struct object *object, const json_t *segmentation, GError **error)
{
    bool is_flat = json_is_number(json_array_get(segmentation, 0));
    for (size_t i = 0; i < (is_flat ? 1 : json_array_size(segmentation)); i++) {
        g_autoptr(GArray) points =
            parse_json_numbers(is_flat ? segmentation : json_array_get(segmentation, i), error);
        /* Contour tracers emit parts of one or two points, which have no area. */
        if (!points || (points->len > 4 && !object_add_polygon(object, points, error)))
            return false;
    }
    return true;
}

static bool read_box(struct object *object, const json_t *item, GError **error)
{
    const json_t *bbox = json_object_get(item, "bbox");
    bool has_region = object->polygons || object->runs;
    if (!json_array_size(bbox))
        return has_region ||
               fail(error, ERROR_INVALID_ARGUMENT, "an annotation has no 'bbox' or 'segmentation'");
    g_autoptr(GArray) numbers = parse_json_numbers(bbox, error);
    if (!numbers)
        return false;
    if (numbers->len != 4)
        return fail(error, ERROR_INVALID_ARGUMENT, "a 'bbox' has %u values; expected 4",
                    numbers->len);
    const float *values = (const float *)numbers->data;
    struct box box =
        box_from_corners(values[0], values[1], values[0] + values[2], values[1] + values[3]);
    if (!has_region || box_area(box) > 0)
        object->labeled.box = box;
    if (!has_region)
        object->rotation = parse_json_rotation(json_object_get(item, "attributes"));
    return true;
}

static bool is_flag_set(const json_t *item, const char *key)
{
    const json_t *value = json_object_get(item, key);
    return json_is_true(value) || parse_json_dimension(value) > 0;
}

static bool read_item(const struct coco_reader *reader, struct annotation *annotation,
                      const json_t *item, GError **error)
{
    if (json_object_get(item, "caption")) {
        annotation->skipped_count++;
        return true;
    }
    g_autofree char *id = get_id(item, "category_id");
    const json_t *categories = json_object_get(reader->categories_by_id, id);
    const char *name = json_get_string(json_array_get(categories, 0), "name");
    if (!name || has_conflict(categories, "name"))
        return fail(error, ERROR_INVALID_ARGUMENT, "category id %.40s has %s", id,
                    name ? "two names" : "no name");
    if (!reader->has_geometry) {
        annotation_add_label(reader->state, annotation, name);
        return true;
    }
    struct object *object = annotation_start_object(reader->state, annotation, name, 0, error);
    const json_t *segmentation = json_object_get(item, "segmentation");
    bool is_rle = json_object_get(segmentation, "counts") != NULL;
    if (!object || !(is_rle ? read_rle(annotation, object, segmentation, error)
                            : read_polygons(object, segmentation, error)))
        return false;
    /* CVAT sets iscrowd to mean only that the segmentation is run-length encoded. */
    bool is_cvat_mask = is_rle && (reader->is_from_cvat || json_object_get(item, "attributes"));
    object->labeled.crowd =
        (is_flag_set(item, "iscrowd") && !is_cvat_mask) || is_flag_set(item, "ignore");
    return read_box(object, item, error);
}

static enum box_coverage get_coverage(const struct coco_reader *reader, const json_t *entry)
{
    const json_t *items = json_object_get(reader->file->json, "annotations");
    if (json_get_boolean(entry, "boxes_unknown") || !items ||
        !json_object_size(reader->categories_by_id))
        return BOXES_UNKNOWN;
    return reader->has_geometry || !json_array_size(items) ? BOXES_COMPLETE : BOXES_UNKNOWN;
}

static void read_image(const struct coco_reader *reader, const json_t *entry)
{
    struct annotation *annotation = annotation_new(reader->state, reader->file, FORMAT_COCO,
                                                   json_get_string(entry, "file_name"));
    annotation->split = reader->split;
    annotation->subset = reader->subset;
    annotation->prelabel = prelabel_from_json(entry);
    annotation->coverage = get_coverage(reader, entry);
    annotation->width = parse_json_dimension(json_object_get(entry, "width"));
    annotation->height = parse_json_dimension(json_object_get(entry, "height"));
    if (json_get_string(entry, "label"))
        annotation_add_label(reader->state, annotation, json_get_string(entry, "label"));
    annotation->entry_count = annotation->label_count;

    g_autofree char *id = get_id(entry, "id");
    const json_t *items = json_object_get(reader->items_by_image_id, id);
    const json_t *same_id = json_object_get(reader->images_by_id, id);
    bool is_first = json_array_get(same_id, 0) == entry;
    GError *error = NULL;
    /* The scan is linear, so a larger group is assumed to conflict. */
    enum { MAX_REPEATS = 100 };
    if (items && (json_array_size(same_id) > MAX_REPEATS || has_conflict(same_id, "file_name")))
        fail(&error, ERROR_INVALID_ARGUMENT,
             "%zu images have the duplicate id %.40s, so its annotations could belong to any",
             json_array_size(same_id), id);
    if (is_first)
        annotation->entry_count += (int)json_array_size(items);
    for (size_t i = 0; is_first && i < json_array_size(items) && !error; i++)
        read_item(reader, annotation, json_array_get(items, i), &error);
    annotation_set_error(annotation, 0, error);
}

static void add_orphan_items(const struct coco_reader *reader)
{
    const char *id;
    json_t *items;
    json_object_foreach (reader->items_by_image_id, id, items) {
        if (json_object_get(reader->images_by_id, id))
            continue;
        struct annotation *orphan = annotation_new(reader->state, reader->file, FORMAT_COCO, NULL);
        orphan->entry_count = (int)json_array_size(items);
        fail(&orphan->error, ERROR_INVALID_ARGUMENT,
             "%d annotations have the image id %.40s, which 'images' does not list",
             orphan->entry_count, id);
    }
}

static bool has_geometry(const json_t *items)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (json_object_get(item, "bbox") || json_object_get(item, "segmentation") ||
            json_object_get(item, "segments_info"))
            return true;
    }
    return false;
}

/* CVAT and Datumaro write placeholders for these fields. */
static bool is_from_cvat(const json_t *document)
{
    const json_t *first_image = json_array_get(json_object_get(document, "images"), 0);
    return json_field_is(first_image, "flickr_url", "") &&
           json_field_is(first_image, "coco_url", "") &&
           json_is_integer(json_object_get(first_image, "date_captured"));
}

static void read_label_file(import_state *state, struct file *file)
{
    const json_t *images = json_object_get(file->json, "images");
    const json_t *items = json_object_get(file->json, "annotations");
    json_auto_t *categories_by_id = group_by(json_object_get(file->json, "categories"), "id");
    json_auto_t *images_by_id = group_by(images, "id");
    json_auto_t *items_by_image_id = group_by(items, "image_id");
    /* CVAT pairs instances_NAME.json with images/NAME/. */
    g_autofree char *stem = path_get_stem(file->path);
    const char *separator = strchr(stem, '_');
    struct coco_reader reader = {
        .state = state,
        .file = file,
        .categories_by_id = categories_by_id,
        .images_by_id = images_by_id,
        .items_by_image_id = items_by_image_id,
        .split = find_split_in_file_name(file->path),
        .subset = g_string_chunk_insert(state->strings, separator ? separator + 1 : stem),
        .has_geometry = has_geometry(items),
        .is_from_cvat = is_from_cvat(file->json)};
    declare_categories(state, file->json);
    for (size_t i = 0; i < json_array_size(images); i++)
        read_image(&reader, json_array_get(images, i));
    add_orphan_items(&reader);
    if (!json_array_size(images) && !json_array_size(items))
        file->disposition = DISPOSITION_SKIPPED;
    finish_file(file);
}

void read_coco(import_state *state)
{
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (is_unread(file, FILE_JSON) && json_is_array(json_object_get(file->json, "images")) &&
            json_is_array(json_object_get(file->json, "categories")))
            read_label_file(state, file);
    }
}
