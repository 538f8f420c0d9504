#include "dataset/statistics.h"

#include "base/names.h"
#include "models/model_config.h"

/* COCO's object size ranges, in square pixels. */
static const float SMALL_AREA = 32 * 32, MEDIUM_AREA = 96 * 96;

json_t *dataset_stats_new(const char *format, char *const *classes, int located_count)
{
    json_t *located = json_array();
    for (int i = 0; i < located_count; i++)
        json_array_append_new(located, json_string(classes[i]));
    return json_pack("{s:s, s:o, s:o, s:[], s:{}}", "format", format, "classes",
                     json_from_strv(classes), "located_classes", located, "mask_classes", "splits");
}

static void increment(json_t *counts, const char *key, gint64 amount)
{
    json_object_set_new(counts, key, json_integer(json_get_integer(counts, key) + amount));
}

/* Returns the list's own spelling of the name, which is appended if it is new. */
static const char *intern_name(json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        char *known = (char *)json_string_value(json_array_get(list, i));
        if (g_str_equal(known, name) || names_find((char *[]){known, NULL}, name) == 0)
            return known;
    }
    json_array_append_new(list, json_string(name));
    return name;
}

static const char *get_size_range(struct box box)
{
    if (box_area(box) < SMALL_AREA)
        return "small";
    return box_area(box) < MEDIUM_AREA ? "medium" : "large";
}

static void increment_class(json_t *counts, const char *name, int amount)
{
    json_t *by_class = json_object_get(counts, "classes");
    increment(by_class, name, amount);
    if (!json_get_integer(by_class, name))
        json_object_del(by_class, name);
}

/* `sign` is 1 or -1. */
static void count_record(json_t *report, const json_t *record, int sign)
{
    json_t *splits = json_object_get(report, "splits");
    json_t *classes = json_object_get(report, "classes");
    const char *split = json_get_string(record, "split");
    const char *label = json_get_string(record, "label");
    if (!json_object_get(splits, split))
        json_object_set_new(splits, split,
                            json_pack("{s:i, s:i, s:i, s:i, s:i, s:{}, s:{s:i, s:i, s:i}}",
                                      "images", 0, "boxes", 0, "masks", 0, "labels", 0, "negatives",
                                      0, "classes", "box_sizes", "small", 0, "medium", 0, "large",
                                      0));
    json_t *counts = json_object_get(splits, split);
    const json_t *boxes = json_object_get(record, "boxes");
    increment(counts, "images", sign);
    increment(counts, "boxes", sign * (gint64)json_array_size(boxes));
    increment(counts, "masks", json_get_string(record, "mask") ? sign : 0);
    increment(counts, "labels", label ? sign : 0);
    increment(counts, "negatives", json_is_array(boxes) && !json_array_size(boxes) ? sign : 0);
    if (label)
        increment_class(counts, intern_name(classes, label), sign);
    for (size_t i = 0; i < json_array_size(boxes); i++) {
        const json_t *item = json_array_get(boxes, i);
        const char *name = intern_name(classes, json_get_string(item, "label"));
        increment_class(counts, intern_name(json_object_get(report, "located_classes"), name),
                        sign);
        increment(json_object_get(counts, "box_sizes"),
                  get_size_range(box_from_json(json_object_get(item, "box"))), sign);
    }
    if (!json_get_integer(counts, "images"))
        json_object_del(splits, split);
}

bool dataset_stats_add(json_t *report, const json_t *record, GError **error)
{
    count_record(report, record, 1);
    return json_array_size(json_object_get(report, "classes")) <= MAX_CLASSES ||
           fail(error, ERROR_TOO_LARGE, "a dataset may have at most %d classes", MAX_CLASSES);
}

void dataset_stats_remove(json_t *report, const json_t *record)
{
    count_record(report, record, -1);
}
