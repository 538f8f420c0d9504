/* labelme: a JSON file of shapes and flags for each image. */
#include "dataset/formats/formats.h"

#include <math.h>

/* A "mask" shape is a base64 PNG whose top-left corner is at the shape's first point. */
static bool add_bitmap(struct object *object, const json_t *shape, const GArray *points,
                       GError **error)
{
    const char *text = json_get_string(shape, "mask");
    if (!text || points->len != 4)
        return fail(error, ERROR_INVALID_ARGUMENT, "a mask shape needs two points and a 'mask'");
    gsize size = 0;
    guchar *data = g_base64_decode(text, &size);
    g_autoptr(GBytes) png = g_bytes_new_take(data, size);
    g_autoptr(mask) bitmap = mask_decode_png(png, error);
    if (!bitmap)
        return false;
    GArray *counts = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (gsize i = 0; i < (gsize)bitmap->width * bitmap->height; i++)
        append_run(counts, bitmap->values[i] != 0, 1);
    const float *corners = (const float *)points->data;
    struct run_lengths runs = {.x = (int)lroundf(MIN(corners[0], corners[2])),
                               .y = (int)lroundf(MIN(corners[1], corners[3])),
                               .width = bitmap->width,
                               .height = bitmap->height,
                               .counts = counts};
    return object_set_runs(object, runs, error);
}

static bool add_geometry(struct object *object, const json_t *shape, const char *type,
                         GArray *points, GError **error)
{
    if (g_str_equal(type, "mask"))
        return add_bitmap(object, shape, points, error);
    if (g_str_equal(type, "polygon"))
        return object_add_polygon(object, points, error);
    if (points->len < 4 || points->len % 2)
        return fail(error, ERROR_INVALID_ARGUMENT, "a %.40s has %u coordinates", type, points->len);
    if (g_str_equal(type, "circle")) {
        /* Its center, then a point on its circumference. */
        const float *values = (const float *)points->data;
        float radius = hypotf(values[2] - values[0], values[3] - values[1]);
        object_add_ellipse(object, (struct box){values[0] - radius, values[1] - radius,
                                                values[0] + radius, values[1] + radius});
        return true;
    }
    /* "rotation" is X-AnyLabeling's oriented rectangle. */
    if (!g_strv_contains((const char *[]){"rectangle", "oriented_rectangle", "rotation", NULL},
                         type))
        return fail(error, ERROR_UNSUPPORTED, "the shape type '%.40s' is not supported", type);
    object_enclose_points(object, points);
    return true;
}

/* Polygons with one label and `group_id` are parts of one object. `groups` maps to its index. */
static struct object *find_group(struct annotation *annotation, const json_t *shape,
                                 GHashTable *groups)
{
    g_autofree char *id = json_scalar_to_string(json_object_get(shape, "group_id"));
    if (!id)
        return NULL;
    g_autofree char *key = g_strjoin(":", id, json_get_string(shape, "label"), NULL);
    void *index = NULL;
    if (g_hash_table_lookup_extended(groups, key, NULL, &index))
        return annotation_get_object(annotation, GPOINTER_TO_UINT(index));
    g_hash_table_insert(groups, g_steal_pointer(&key),
                        GUINT_TO_POINTER(annotation_get_object_count(annotation)));
    return NULL;
}

static bool read_shape(import_state *state, struct annotation *annotation, const json_t *shape,
                       GHashTable *groups, GError **error)
{
    const char *label = json_get_string(shape, "label");
    const char *type = json_get_string(shape, "shape_type");
    g_autoptr(GArray) points = parse_json_numbers(json_object_get(shape, "points"), error);
    if (!points)
        return false;
    if (!type)
        type = points->len == 4 ? "rectangle" : "polygon";
    if (g_strv_contains((const char *[]){"point", "points", "line", "linestrip", NULL}, type))
        return annotation_add_object(annotation, object_new_marker(state, label, points, 0), error);
    struct object *group =
        g_str_equal(type, "polygon") ? find_group(annotation, shape, groups) : NULL;
    if (group)
        return object_add_polygon(group, points, error);
    struct object *object = annotation_start_object(state, annotation, label, 0, error);
    return object && add_geometry(object, shape, type, points, error);
}

static void read_label_file(import_state *state, struct file *file)
{
    struct annotation *annotation =
        annotation_new(state, file, FORMAT_LABELME, json_get_string(file->json, "imagePath"));
    annotation->is_named_for_image = true;
    annotation->width = parse_json_dimension(json_object_get(file->json, "imageWidth"));
    annotation->height = parse_json_dimension(json_object_get(file->json, "imageHeight"));
    const char *flag;
    json_t *value;
    json_object_foreach (json_object_get(file->json, "flags"), flag, value) {
        if (json_is_true(value))
            annotation_add_label(state, annotation, flag);
    }
    const json_t *shapes = json_object_get(file->json, "shapes");
    annotation->entry_count = annotation->label_count + (int)json_array_size(shapes);
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GError *error = NULL;
    for (size_t i = 0; i < json_array_size(shapes) && !error; i++)
        read_shape(state, annotation, json_array_get(shapes, i), groups, &error);
    annotation_set_error(annotation, 0, error);
    finish_file(file);
}

void read_labelme(import_state *state)
{
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (!is_unread(file, FILE_JSON))
            continue;
        if (file->error)
            add_unparsed_annotation(state, file, FORMAT_LABELME, file->error_line, file->error);
        else if (json_is_array(json_object_get(file->json, "shapes")))
            read_label_file(state, file);
    }
}
