#include "dataset/sample.h"

#include "base/names.h"

#include <math.h>

const char *const split_names[SPLIT_COUNT] = {"train", "val", "test"};

void sample_clear(sample *s)
{
    g_free(s->name);
    g_free(s->image);
    g_free(s->mask);
    g_free(s->prelabel);
    g_clear_pointer(&s->boxes, g_array_unref);
}

json_t *box_to_json(struct box box)
{
    return json_pack("{s:o, s:o, s:o, s:o}", "x_min", json_float(box.x_min), "y_min",
                     json_float(box.y_min), "x_max", json_float(box.x_max), "y_max",
                     json_float(box.y_max));
}

struct box box_from_json(const json_t *box)
{
    return (struct box){(float)json_get_number(box, "x_min"), (float)json_get_number(box, "y_min"),
                        (float)json_get_number(box, "x_max"), (float)json_get_number(box, "y_max")};
}

struct prelabel *prelabel_from_json(const json_t *object)
{
    const char *model = json_get_string(object, "labeled_by");
    if (!model)
        return NULL;
    gsize model_size = strlen(model) + 1;
    struct prelabel *prelabel = g_malloc(sizeof *prelabel + model_size);
    prelabel->uncertainty = (float)CLAMP(json_get_number(object, "uncertainty"), 0, 1);
    memcpy(prelabel->model, model, model_size);
    return prelabel;
}

void prelabel_write_json(const struct prelabel *prelabel, json_t *object)
{
    if (prelabel) {
        json_object_set_new(object, "labeled_by", json_string(prelabel->model));
        json_object_set_new(object, "uncertainty", json_float(prelabel->uncertainty));
    } else {
        json_object_del(object, "labeled_by");
        json_object_del(object, "uncertainty");
    }
}

json_t *sample_to_json(const sample *s, char *const *classes)
{
    json_t *boxes = s->boxes ? json_array() : json_null();
    for (guint i = 0; s->boxes && i < s->boxes->len; i++) {
        struct labeled_box item = g_array_index(s->boxes, struct labeled_box, i);
        json_array_append_new(boxes, json_pack("{s:s, s:o, s:o*}", "label", classes[item.class],
                                               "box", box_to_json(item.box), "crowd",
                                               item.crowd ? json_true() : NULL));
    }
    json_t *record = json_pack(
        "{s:s, s:s, s:s, s:i, s:i, s:s?, s:o, s:s?}", "name", s->name, "split",
        split_names[s->split], "image", s->image, "width", s->width, "height", s->height, "label",
        s->label == NO_LABEL ? NULL : classes[s->label], "boxes", boxes, "mask", s->mask);
    prelabel_write_json(s->prelabel, record);
    return record;
}

sample sample_from_json(const json_t *record, char *const *classes)
{
    const char *label = json_get_string(record, "label");
    const json_t *boxes = json_object_get(record, "boxes");
    sample s = {
        .name = g_strdup(json_get_string(record, "name")),
        .image = g_strdup(json_get_string(record, "image")),
        .mask = g_strdup(json_get_string(record, "mask")),
        .width = (int)json_get_integer(record, "width"),
        .height = (int)json_get_integer(record, "height"),
        .prelabel = prelabel_from_json(record),
        .label = label ? names_find(classes, label) : NO_LABEL,
        .boxes =
            json_is_array(boxes) ? g_array_new(FALSE, FALSE, sizeof(struct labeled_box)) : NULL,
    };
    while (s.split < SPLIT_TEST && !json_field_is(record, "split", split_names[s.split]))
        s.split++;
    for (size_t i = 0; i < json_array_size(boxes); i++) {
        const json_t *item = json_array_get(boxes, i);
        struct labeled_box box = {box_from_json(json_object_get(item, "box")),
                                  names_find(classes, json_get_string(item, "label")),
                                  json_get_boolean(item, "crowd")};
        if (box.class >= 0)
            g_array_append_val(s.boxes, box);
    }
    return s;
}

json_t *sample_record_apply_changes(const json_t *record, json_t *changes)
{
    json_t *result = json_deep_copy(record);
    json_object_update(result, changes);
    if (json_object_get(changes, "label") || json_object_get(changes, "boxes") ||
        json_object_get(changes, "mask"))
        prelabel_write_json(NULL, result);
    return result;
}

/* Rounding makes every label format yield identical coordinates. */
static float round_to_hundredth(float pixels)
{
    return (float)(round((double)pixels * 100) / 100);
}

bool clip_label_box(struct box *box, int width, int height, GError **error)
{
    float w = (float)width, h = (float)height;
    struct box input = *box, clipped = box_clip(input, (struct box){0, 0, w, h});
    *box = (struct box){round_to_hundredth(clipped.x_min), round_to_hundredth(clipped.y_min),
                        round_to_hundredth(clipped.x_max), round_to_hundredth(clipped.y_max)};
    if (box_width(*box) <= 0 || box_height(*box) <= 0)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the box (%g, %g)-(%g, %g) has no area in the %dx%d image", input.x_min,
                    input.y_min, input.x_max, input.y_max, width, height);
    if (input.x_max <= 1.02F && input.y_max <= 1.02F && MIN(width, height) > 8)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the box lies within one pixel; are these fractions of the image?");
    return true;
}
