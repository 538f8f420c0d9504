/* CVAT's XML: one file with an <image> for each image, or with a <track> for each video object. */
#include "dataset/formats/xml.h"

static bool read_rle(struct object *object, const xmlNode *node, GError **error)
{
    float bounds[4];
    if (!xml_get_numbers(node, "left top width height", bounds, error))
        return false;
    struct run_lengths runs = {.x = (int)bounds[0],
                               .y = (int)bounds[1],
                               .width = (int)MAX(bounds[2], 0),
                               .height = (int)MAX(bounds[3], 0),
                               .counts = g_array_new(FALSE, FALSE, sizeof(guint32))};
    /* Parsed as integers, as a float cannot hold every run length of a large image. */
    g_autofree char *text = xml_get_field(node, "rle");
    g_auto(GStrv) fields = g_strsplit(text, ",", -1);
    for (char **field = fields; *field; field++) {
        guint64 length = G_MAXUINT32; /* object_set_runs() rejects this */
        g_ascii_string_to_unsigned(g_strstrip(*field), 10, 0, G_MAXUINT32, &length, NULL);
        g_array_append_val(runs.counts, (guint32){(guint32)length});
    }
    return object_set_runs(object, runs, error);
}

static GArray *parse_points(const xmlNode *node, GError **error)
{
    g_autofree char *text = xml_get_field(node, "points");
    return parse_numbers(text, ",; ", error);
}

static bool read_geometry(struct object *object, const xmlNode *node, GError **error)
{
    if (xml_is_element(node, "mask"))
        return read_rle(object, node, error);
    if (xml_is_element(node, "polygon")) {
        g_autoptr(GArray) points = parse_points(node, error);
        return points && object_add_polygon(object, points, error);
    }
    float values[4];
    object->rotation = xml_get_angle(node, "rotation");
    if (xml_is_element(node, "ellipse")) {
        if (!xml_get_numbers(node, "cx cy rx ry", values, error))
            return false;
        object_add_ellipse(object, box_from_corners(values[0] - values[2], values[1] - values[3],
                                                    values[0] + values[2], values[1] + values[3]));
        return true;
    }
    if (!xml_is_element(node, "box"))
        return fail(error, ERROR_UNSUPPORTED, "the shape type '%.40s' is not supported",
                    node->name);
    if (!xml_get_numbers(node, "xtl ytl xbr ybr", values, error))
        return false;
    object->labeled.box = box_from_corners(values[0], values[1], values[2], values[3]);
    return true;
}

static bool add_marker(import_state *state, struct annotation *annotation, const xmlNode *node,
                       const char *label, GError **error)
{
    g_autoptr(GArray) points = parse_points(node, error);
    /* A skeleton has a <points> child for each keypoint. */
    for (const xmlNode *child = node->children; points && child; child = child->next) {
        g_autoptr(GArray) keypoint =
            xml_is_element(child, "points") ? parse_points(child, NULL) : NULL;
        if (keypoint)
            g_array_append_vals(points, keypoint->data, keypoint->len);
    }
    return points &&
           annotation_add_object(
               annotation, object_new_marker(state, label, points, xml_get_line(node)), error);
}

static void read_shape(import_state *state, struct annotation *annotation, const xmlNode *node,
                       const char *label)
{
    GError *error = NULL;
    annotation->entry_count++;
    if (xml_get_number(node, "outside") != 0) {
        annotation->skipped_count++; /* it ends a track */
    } else if (xml_is_element(node, "tag")) {
        annotation_add_label(state, annotation, label);
    } else if (xml_is_element(node, "points") || xml_is_element(node, "polyline") ||
               xml_is_element(node, "skeleton")) {
        add_marker(state, annotation, node, label, &error);
    } else {
        struct object *object =
            annotation_start_object(state, annotation, label, xml_get_line(node), &error);
        if (object)
            read_geometry(object, node, &error);
    }
    annotation_set_error(annotation, xml_get_line(node), error);
}

static void read_image(import_state *state, struct file *file, const xmlNode *node)
{
    g_autofree char *name = xml_get_field(node, "name");
    g_autofree char *subset = xml_get_field(node, "subset");
    struct annotation *annotation = annotation_new(state, file, FORMAT_CVAT, name);
    annotation->line = xml_get_line(node);
    annotation->width = xml_get_dimension(node, "width");
    annotation->height = xml_get_dimension(node, "height");
    annotation->subset = g_string_chunk_insert_const(state->strings, subset);
    annotation->split = *subset ? parse_split_name(subset) : find_split_in_file_name(file->path);
    for (const xmlNode *shape = node->children; shape; shape = shape->next) {
        g_autofree char *label =
            shape->type == XML_ELEMENT_NODE ? xml_get_field(shape, "label") : NULL;
        if (label)
            read_shape(state, annotation, shape, label);
    }
}

/* A video's frames are exported as frame_000000.PNG and so on. */
static struct annotation *get_frame_annotation(import_state *state, struct file *file,
                                               GHashTable *frames, int frame)
{
    struct annotation *annotation = g_hash_table_lookup(frames, GINT_TO_POINTER(frame));
    if (annotation)
        return annotation;
    g_autofree char *name = g_strdup_printf("frame_%06d", frame);
    annotation = annotation_new(state, file, FORMAT_CVAT, name);
    g_hash_table_insert(frames, GINT_TO_POINTER(frame), annotation);
    return annotation;
}

static void read_track(import_state *state, struct file *file, const xmlNode *track,
                       GHashTable *frames)
{
    g_autofree char *label = xml_get_field(track, "label");
    for (const xmlNode *shape = track->children; shape; shape = shape->next)
        if (shape->type == XML_ELEMENT_NODE)
            read_shape(state,
                       get_frame_annotation(state, file, frames, xml_get_dimension(shape, "frame")),
                       shape, label);
}

/* Tracks are interpolated on export, so a frame that none reaches is a negative. */
static void add_empty_frames(import_state *state, struct file *file, GHashTable *frames)
{
    static const char PREFIX[] = "frame_";
    for (guint i = 0; i < state->samples->len; i++) {
        const struct pending_sample *pending = get_pending_sample(state, i);
        gint64 frame = 0;
        if (g_str_has_prefix(pending->stem, PREFIX) &&
            g_str_has_prefix(pending->key, file->directory->key) &&
            g_ascii_string_to_signed(pending->stem + strlen(PREFIX), 10, 0, G_MAXINT, &frame, NULL))
            get_frame_annotation(state, file, frames, (int)frame);
    }
}

bool read_cvat_document(import_state *state, struct file *file, const xmlNode *root)
{
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    guint earlier_count = state->annotations->len;
    for (const xmlNode *node = root->children; node; node = node->next) {
        if (xml_is_element(node, "image")) {
            read_image(state, file, node);
        } else if (xml_is_element(node, "track")) {
            read_track(state, file, node, frames);
        } else if (xml_is_element(node, "tag")) {
            g_autofree char *label = xml_get_field(node, "label");
            read_shape(state,
                       get_frame_annotation(state, file, frames, xml_get_dimension(node, "frame")),
                       node, label);
        }
    }
    if (g_hash_table_size(frames))
        add_empty_frames(state, file, frames);
    return state->annotations->len > earlier_count;
}
