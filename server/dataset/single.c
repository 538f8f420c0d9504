#include "dataset/single.h"

#include "dataset/mask_file.h"
#include "vision/draw.h"

static json_t *clip_boxes(const json_t *input, int width, int height, GError **error)
{
    json_auto_t *boxes = input ? json_deep_copy(input) : json_null();
    for (size_t i = 0; i < json_array_size(boxes); i++) {
        json_t *item = json_array_get(boxes, i);
        struct box box = box_from_json(json_object_get(item, "box"));
        if (!clip_label_box(&box, width, height, error))
            return NULL;
        json_object_set_new(item, "box", box_to_json(box));
    }
    return json_incref(boxes);
}

static bool normalize_mask(GBytes **file, int width, int height, json_t *report, GError **error)
{
    if (!json_array_size(json_object_get(report, "mask_classes")))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "this dataset has no masks, so the class of this one is ambiguous");
    struct mask_encoding encoding = {
        .class_count = (int)json_array_size(json_object_get(report, "located_classes"))};
    struct mask_summary summary;
    g_autoptr(mask) m = decode_mask_file(*file, encoding, &summary, error);
    if (!m)
        return false;
    if (summary.is_black_and_white && encoding.class_count > 1)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the mask is white on black, but with %d named classes, values go from 0 to %d",
                    encoding.class_count, encoding.class_count);
    if (m->width != width || m->height != height)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the mask is %dx%d, but its image is %dx%d upright", m->width, m->height, width,
                    height);
    g_bytes_unref(*file);
    *file = mask_encode_png(m);
    return true;
}

static bool is_classification(const json_t *report)
{
    return !json_array_size(json_object_get(report, "located_classes")) &&
           json_array_size(json_object_get(report, "classes"));
}

json_t *sample_compose(const json_t *labels, GBytes *image_file, GBytes **mask_file, json_t *report,
                       GError **error)
{
    const char *label = json_get_string(labels, "label");
    bool is_located = json_array_size(json_object_get(report, "located_classes")) > 0;
    if (!label && is_classification(report))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "every image of this dataset needs a 'label'");
    if (!label && is_located && !json_object_get(labels, "boxes") && !*mask_file)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the image needs 'boxes', which may be empty, a 'mask' or a 'label'");

    g_autoptr(image) decoded = image_decode(image_file, (struct resolution){.long_side = 1}, error);
    if (!decoded)
        return NULL;
    int width = decoded->full_width;
    int height = decoded->full_height;
    json_auto_t *boxes = clip_boxes(json_object_get(labels, "boxes"), width, height, error);
    if (!boxes || (*mask_file && !normalize_mask(mask_file, width, height, report, error)))
        return NULL;
    return json_pack("{s:s?, s:s?, s:n, s:i, s:i, s:s?, s:O, s:n}", "name",
                     json_get_string(labels, "file_name"), "split",
                     json_get_string(labels, "split"), "image", "width", width, "height", height,
                     "label", label, "boxes", boxes, "mask");
}

json_t *sample_compose_changes(const json_t *patch, const json_t *record, GBytes **mask_file,
                               json_t *report, GError **error)
{
    if (!json_object_size(patch))
        return fail_null(error, ERROR_INVALID_ARGUMENT, "give 'boxes', 'label', 'mask' or 'split'");
    if (json_is_null(json_object_get(patch, "label")) && is_classification(report))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "every image of this dataset needs a 'label'");
    int width = (int)json_get_integer(record, "width");
    int height = (int)json_get_integer(record, "height");
    if (*mask_file && !normalize_mask(mask_file, width, height, report, error))
        return NULL;
    json_auto_t *changes = json_deep_copy(patch);
    const json_t *input_boxes = json_object_get(patch, "boxes");
    if (input_boxes) {
        json_t *boxes = clip_boxes(input_boxes, width, height, error);
        if (!boxes)
            return NULL;
        json_object_set_new(changes, "boxes", boxes);
    }
    /* A mask that is kept would contradict a negative. A new one gets its hash when it is stored.
     */
    bool is_negative = json_is_array(input_boxes) && !json_array_size(input_boxes);
    if (is_negative || *mask_file)
        json_object_set_new(changes, "mask", json_null());
    return json_incref(changes);
}

GBytes *sample_render(const json_t *record, const json_t *report, struct file_reader source,
                      GError **error)
{
    g_auto(GStrv) classes = json_to_strv(json_object_get(report, "classes"));
    g_auto(sample) s = sample_from_json(record, classes);
    g_autoptr(GBytes) file = source.read(source.context, s.image, error);
    g_autoptr(image) canvas = file ? image_decode(file, (struct resolution){0}, error) : NULL;
    g_autoptr(GBytes) mask_file =
        canvas && s.mask ? source.read(source.context, s.mask, error) : NULL;
    g_autoptr(mask) m = mask_file ? mask_decode_png(mask_file, error) : NULL;
    if (!canvas || (s.mask && !m))
        return NULL;
    if (m)
        draw_mask(canvas, m);
    for (guint i = 0; s.boxes && i < s.boxes->len; i++) {
        struct labeled_box item = g_array_index(s.boxes, struct labeled_box, i);
        draw_box(canvas, box_to_region(item.box), item.class, classes[item.class]);
    }
    if (s.label != NO_LABEL)
        draw_box(canvas, (struct region){0, 0, (float)s.width, (float)s.height}, s.label,
                 classes[s.label]);
    return image_encode_jpeg(canvas, error);
}
