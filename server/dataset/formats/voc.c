/* Pascal VOC: an XML file for each image. roLabelImg and MIT's LabelMe extend the same layout. */
#include "dataset/formats/xml.h"

#include <math.h>

static bool has_field_value(const xmlNode *node, const char *name, const char *expected)
{
    g_autofree char *value = xml_get_field(node, name);
    return g_ascii_strcasecmp(value, expected) == 0;
}

/* The devkit's corners are inclusive pixel indices from 1. These tools write coordinates from 0. */
static bool is_from_zero_based_tool(const xmlNode *root)
{
    const xmlNode *source = xml_find_child(root, "source");
    bool is_label_studio = has_field_value(xml_find_child(root, "owner"), "name", "Label Studio");
    bool is_cvat_or_datumaro = has_field_value(source, "annotation", "Unknown") &&
                               has_field_value(source, "image", "Unknown");
    bool is_labelme = xml_find_child(root, "database") != NULL;
    return is_label_studio || is_cvat_or_datumaro || is_labelme;
}

/* CVAT writes a box's rotation among its <attributes>. */
static float get_rotation(const xmlNode *object_node)
{
    const xmlNode *attributes = xml_find_child(object_node, "attributes");
    for (const xmlNode *node = attributes ? attributes->children : NULL; node; node = node->next)
        if (xml_is_element(node, "attribute") && has_field_value(node, "name", "rotation"))
            return xml_get_angle(node, "value");
    return 0;
}

static bool read_box(import_state *state, struct annotation *annotation, struct object *object,
                     const xmlNode *node, GError **error)
{
    float corners[4];
    if (!xml_get_numbers(xml_find_child(node, "bndbox"), "xmin ymin xmax ymax", corners, error))
        return false;
    object->labeled.box = box_from_corners(corners[0], corners[1], corners[2], corners[3]);
    object->rotation = get_rotation(node);
    if (xml_find_child(node, "attributes"))
        annotation->is_one_based = false;
    for (int i = 0; i < 4; i++)
        state->is_voc_zero_based |= corners[i] < 1 || corners[i] != floorf(corners[i]);
    return true;
}

/* roLabelImg's center, size and clockwise angle in radians. */
static bool read_rotated_box(struct object *object, const xmlNode *node, GError **error)
{
    float values[5];
    if (!xml_get_numbers(node, "cx cy w h angle", values, error))
        return false;
    object->labeled.box = box_from_corners(values[0] - values[2] / 2, values[1] - values[3] / 2,
                                           values[0] + values[2] / 2, values[1] + values[3] / 2);
    object->rotation = values[4] * 180 / (float)G_PI;
    return true;
}

/* LabelMe's <polygon> of <pt>, which it uses for boxes too. */
static bool read_polygon(struct object *object, const xmlNode *object_node, GError **error)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(float));
    for (const xmlNode *node = xml_find_child(object_node, "polygon")->children; node;
         node = node->next) {
        float point[2];
        if (!xml_is_element(node, "pt"))
            continue;
        if (!xml_get_numbers(node, "x y", point, error))
            return false;
        g_array_append_vals(points, point, 2);
    }
    if (!points->len || !has_field_value(object_node, "type", "bounding_box"))
        return object_add_polygon(object, points, error);
    object_enclose_points(object, points);
    return true;
}

static bool read_object(import_state *state, struct annotation *annotation, const xmlNode *node,
                        GError **error)
{
    if (xml_get_number(node, "deleted") != 0) {
        annotation->skipped_count++;
        return true;
    }
    g_autofree char *name = xml_get_field(node, "name");
    struct object *object =
        annotation_start_object(state, annotation, name, xml_get_line(node), error);
    if (!object)
        return false;
    object->labeled.crowd =
        xml_get_number(node, "difficult") != 0 || has_field_value(node, "difficult", "true");
    const xmlNode *rotated_box = xml_find_child(node, "robndbox");
    if (!rotated_box && (xml_find_child(node, "bndbox") || !xml_find_child(node, "polygon")))
        return read_box(state, annotation, object, node, error);
    annotation->is_one_based = false;
    return rotated_box ? read_rotated_box(object, rotated_box, error)
                       : read_polygon(object, node, error);
}

void read_voc_document(import_state *state, struct file *file, const xmlNode *root)
{
    g_autofree char *name = xml_get_field(root, "filename");
    struct annotation *annotation = annotation_new(state, file, FORMAT_VOC, name);
    annotation->is_named_for_image = true;
    annotation->is_one_based = !is_from_zero_based_tool(root);
    annotation->width = xml_get_dimension(xml_find_child(root, "size"), "width");
    annotation->height = xml_get_dimension(xml_find_child(root, "size"), "height");
    for (const xmlNode *node = root->children; node; node = node->next) {
        GError *error = NULL;
        if (xml_is_element(node, "object"))
            read_object(state, annotation, node, &error);
        else if (xml_find_child(node, "object") || xml_find_child(node, "bndbox"))
            fail(&error, ERROR_UNSUPPORTED,
                 "<%.40s> has boxes, which belong in <object> elements "
                 "directly under <annotation>",
                 node->name);
        else
            continue;
        annotation->entry_count++;
        annotation_set_error(annotation, xml_get_line(node), error);
    }
}
