#include "dataset/export.h"

#include "base/names.h"
#include "dataset/path_info.h"

#include <archive.h>
#include <archive_entry.h>
#include <math.h>

struct exporter {
    enum export_format format;
    struct file_reader source;
    GStrv classes, located_classes;
    struct archive *zip;
    GByteArray *pending;
    /* COCO's arrays, serialized: the text is far smaller than the JSON trees. */
    GString *images[SPLIT_COUNT], *annotations[SPLIT_COUNT];
    gint64 annotation_count;
    bool has_split[SPLIT_COUNT]; /* images/ has a directory for it */
    bool has_boxes;              /* some sample's boxes are known */
};

static la_ssize_t on_write(G_GNUC_UNUSED struct archive *zip, void *context, const void *data,
                           size_t size)
{
    g_byte_array_append(((exporter *)context)->pending, data, (guint)size);
    return (la_ssize_t)size;
}

static bool has_known_boxes(json_t *report)
{
    for (int split = 0; split < SPLIT_COUNT; split++) {
        const json_t *counts =
            json_object_get(json_object_get(report, "splits"), split_names[split]);
        if (json_get_integer(counts, "boxes") || json_get_integer(counts, "negatives"))
            return true;
    }
    return false;
}

exporter *exporter_new(enum export_format format, json_t *report, struct file_reader source)
{
    exporter *e = g_new(exporter, 1);
    *e = (exporter){.format = format,
                    .source = source,
                    .classes = json_to_strv(json_object_get(report, "classes")),
                    .located_classes = json_to_strv(json_object_get(report, "located_classes")),
                    .has_boxes = has_known_boxes(report),
                    .zip = archive_write_new(),
                    .pending = g_byte_array_new()};
    for (int split = 0; split < SPLIT_COUNT; split++) {
        e->images[split] = g_string_new(NULL);
        e->annotations[split] = g_string_new(NULL);
    }
    archive_write_set_format_zip(e->zip);
    archive_write_zip_set_compression_store(e->zip); /* images are compressed already */
    archive_write_set_bytes_per_block(e->zip, 0);
    archive_write_open(e->zip, e, NULL, on_write, NULL);
    return e;
}

void exporter_free(exporter *e)
{
    archive_write_free(e->zip);
    for (int split = 0; split < SPLIT_COUNT; split++) {
        g_string_free(e->images[split], TRUE);
        g_string_free(e->annotations[split], TRUE);
    }
    g_byte_array_unref(e->pending);
    g_strfreev(e->classes);
    g_strfreev(e->located_classes);
    g_free(e);
}

/* `path` is a printf format. A failure is left in the archive, for take_pending_bytes() to report.
 */
G_GNUC_PRINTF(4, 5)
static void add_file(exporter *e, const void *data, gsize size, const char *path, ...)
{
    va_list arguments;
    va_start(arguments, path);
    g_autofree char *name = g_strdup_vprintf(path, arguments);
    va_end(arguments);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname_utf8(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)size);
    if (archive_write_header(e->zip, entry) >= ARCHIVE_WARN)
        archive_write_data(e->zip, data, size);
    archive_entry_free(entry);
}

static GBytes *take_pending_bytes(exporter *e, GError **error)
{
    if (archive_errno(e->zip))
        return fail_null(error, ERROR_INTERNAL, "cannot write the archive: %s",
                         archive_error_string(e->zip));
    gsize size;
    guint8 *data = g_byte_array_steal(e->pending, &size);
    return g_bytes_new_take(data, size);
}

static void add_yolo_labels(exporter *e, const sample *s, const char *stem)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < s->boxes->len; i++) {
        struct labeled_box item = g_array_index(s->boxes, struct labeled_box, i);
        struct box box = item.box;
        g_string_append_printf(rows, "%d %.9g %.9g %.9g %.9g\n", item.class,
                               ((double)box.x_min + box.x_max) / 2 / s->width,
                               ((double)box.y_min + box.y_max) / 2 / s->height,
                               ((double)box.x_max - box.x_min) / s->width,
                               ((double)box.y_max - box.y_min) / s->height);
    }
    add_file(e, rows->str, rows->len, "labels/%s.txt", stem);
}

static void append_item(GString *list, json_t *item)
{
    json_auto_t *owned = item;
    g_autofree char *text = json_dumps(owned, JSON_COMPACT);
    g_string_append_printf(list, "%s\n%s", list->len ? "," : "", text);
}

static json_t *round_to_hundredth(double value)
{
    return json_real(round(value * 100) / 100);
}

static void add_coco_image(exporter *e, const sample *s, json_int_t id, const char *file_name)
{
    json_t *entry = json_pack("{s:I, s:s, s:i, s:i, s:s*, s:o*}", "id", id, "file_name", file_name,
                              "width", s->width, "height", s->height, "label",
                              s->label == NO_LABEL ? NULL : e->classes[s->label], "boxes_unknown",
                              s->boxes ? NULL : json_true());
    prelabel_write_json(s->prelabel, entry);
    append_item(e->images[s->split], entry);
}

static void add_coco_annotations(exporter *e, const sample *s, json_int_t id)
{
    for (guint i = 0; s->boxes && i < s->boxes->len; i++) {
        struct labeled_box item = g_array_index(s->boxes, struct labeled_box, i);
        struct box box = item.box;
        append_item(e->annotations[s->split],
                    json_pack("{s:I, s:I, s:i, s:[oooo], s:o, s:i}", "id",
                              (json_int_t)++e->annotation_count, "image_id", id, "category_id",
                              item.class + 1, "bbox", round_to_hundredth(box.x_min),
                              round_to_hundredth(box.y_min), round_to_hundredth(box_width(box)),
                              round_to_hundredth(box_height(box)), "area",
                              round_to_hundredth(box_area(box)), "iscrowd", item.crowd));
    }
}

static const char UNSAFE_CHARACTERS[] = "/\\:*?\"<>|";

/* A name that is safe on every file system, and that an import reads as a class. */
static char *make_class_directory(const char *label)
{
    g_autofree char *name = g_strdelimit(g_strdup(label), UNSAFE_CHARACTERS, '_');
    struct directory *parsed = directory_parse(name);
    bool is_reserved = *name == '.' || !parsed->names[0] || parsed->role != ROLE_IMAGES;
    directory_free(parsed);
    return g_strconcat(is_reserved ? "class_" : "", name, is_reserved ? "_" : "", NULL);
}

/* "train/fire/000012-name", which is unique. `class_directory` may be NULL. */
static char *make_stem(const sample *s, json_int_t number, const char *class_directory)
{
    enum { MAX_NAME_CHARACTERS = 50 };
    g_autofree char *name = g_strdelimit(g_strdup(path_get_name(s->name)), UNSAFE_CHARACTERS, '_');
    name[strcspn(name, ".")] = '\0';
    g_autofree char *short_name =
        g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MAX_NAME_CHARACTERS));
    /* An import would take NAME_mask.png for a mask. */
    const char *suffix = g_str_has_suffix(short_name, "_mask") ? "_" : "";
    g_autofree char *file_name = g_strdup_printf("%06lld-%s%s", number, short_name, suffix);
    return g_build_path("/", split_names[s->split], class_directory ? class_directory : "",
                        file_name, NULL);
}

static const char *get_image_root(const exporter *e, const sample *s)
{
    if (e->format == EXPORT_COCO)
        return "images/";
    /* Without boxes or masks, the layout is a directory for each class. */
    if (!*e->located_classes)
        return "";
    /* YOLO trainers take every image under images/ that has no label file for a negative. */
    return e->has_boxes && !s->boxes ? "unlabeled/" : "images/";
}

GBytes *exporter_add(exporter *e, const json_t *record, GBytes *image_file, GError **error)
{
    g_auto(sample) s = sample_from_json(record, e->classes);
    g_autoptr(GBytes) file =
        image_file ? g_bytes_ref(image_file) : e->source.read(e->source.context, s.image, error);
    g_autoptr(GBytes) mask_file =
        file && s.mask ? e->source.read(e->source.context, s.mask, error) : NULL;
    if (!file || (s.mask && !mask_file))
        return NULL;
    json_int_t number = json_get_integer(record, "number");
    const char *label =
        e->format == EXPORT_YOLO && s.label != NO_LABEL ? e->classes[s.label] : NULL;
    g_autofree char *class_directory = label ? make_class_directory(label) : NULL;
    g_autofree char *stem = make_stem(&s, number, class_directory);
    const char *extension = strchr(image_media_type(file), '/') + 1;
    g_autofree char *path = g_strdup_printf("%s%s.%s", get_image_root(e, &s), stem,
                                            g_str_equal(extension, "jpeg") ? "jpg" : extension);
    e->has_split[s.split] |= g_str_has_prefix(path, "images/");
    add_file(e, g_bytes_get_data(file, NULL), g_bytes_get_size(file), "%s", path);
    if (mask_file)
        add_file(e, g_bytes_get_data(mask_file, NULL), g_bytes_get_size(mask_file), "masks/%s.png",
                 stem);
    /* What YOLO's layout cannot express goes into a COCO file that has only images. */
    bool needs_entry =
        s.prelabel || (label && (*e->located_classes || !g_str_equal(label, class_directory)));
    if (e->format == EXPORT_COCO || needs_entry)
        add_coco_image(e, &s, number, path);
    if (e->format == EXPORT_COCO)
        add_coco_annotations(e, &s, number);
    else if (s.boxes)
        add_yolo_labels(e, &s, stem);
    return take_pending_bytes(e, error);
}

/* Class ids must not change, so whole-image classes are listed up to the last located one. */
static json_t *get_listed_classes(const exporter *e)
{
    json_t *names = json_array();
    for (int i = 0;
         *e->located_classes &&
         i <= names_find(e->classes, e->located_classes[names_count(e->located_classes) - 1]);
         i++)
        json_array_append_new(names, json_string(e->classes[i]));
    return names;
}

static void add_coco_files(exporter *e, const json_t *class_names)
{
    g_autoptr(GString) categories = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(class_names); i++)
        append_item(categories, json_pack("{s:i, s:O}", "id", (int)i + 1, "name",
                                          json_array_get(class_names, i)));
    for (int split = 0; split < SPLIT_COUNT; split++) {
        if (!e->images[split]->len)
            continue;
        g_autoptr(GString) document = g_string_new(NULL);
        g_string_printf(document, "{\"info\":{},\"categories\":[%s],\n\"images\":[%s]",
                        categories->str, e->images[split]->str);
        if (e->format == EXPORT_COCO)
            g_string_append_printf(document, ",\n\"annotations\":[%s]", e->annotations[split]->str);
        g_string_append(document, "}\n");
        add_file(e, document->str, document->len, "annotations/%s_%s.json",
                 e->format == EXPORT_COCO ? "instances" : "image_info", split_names[split]);
    }
}

GBytes *exporter_finish(exporter *e, GError **error)
{
    json_auto_t *class_names = get_listed_classes(e);
    add_coco_files(e, class_names);
    g_autofree char *list = json_dumps(class_names, 0);
    g_autoptr(GString) yaml = g_string_new(NULL);
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (e->has_split[split])
            g_string_append_printf(yaml, "%s: images/%s\n", split_names[split], split_names[split]);
    g_string_append_printf(yaml, "names: %s\n", list);
    if (e->format == EXPORT_YOLO && *e->located_classes)
        add_file(e, yaml->str, yaml->len, "data.yaml");
    archive_write_close(e->zip);
    return take_pending_bytes(e, error);
}
