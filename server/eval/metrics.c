#include "eval/metrics.h"

#include "base/names.h"
#include "eval/confusion.h"

#include <math.h>

enum field_format {
    FORMAT_DOUBLE,
    FORMAT_FLOAT, /* the shortest text that reads back as the same float */
};

/* A score's JSON key, and its offset in its struct. Tables are in the order of the JSON. */
struct field {
    const char *key;
    gsize offset;
    enum field_format format;
    bool omits_null;
};

#define BOX_FIELD(name, member) {.key = (name), .offset = offsetof(struct box_scores, member)}
#define FIELD(name, member, ...) {.key = (name), .offset = offsetof(metrics, member), __VA_ARGS__}

static const struct field box_fields[] = {
    BOX_FIELD("map", average_precision[BOX_SIZE_ALL]),
    BOX_FIELD("mar", average_recall[BOX_SIZE_ALL]),
    BOX_FIELD("ap50", ap50),
    BOX_FIELD("ap_small", average_precision[BOX_SIZE_SMALL]),
    BOX_FIELD("ar_small", average_recall[BOX_SIZE_SMALL]),
    BOX_FIELD("ap_medium", average_precision[BOX_SIZE_MEDIUM]),
    BOX_FIELD("ar_medium", average_recall[BOX_SIZE_MEDIUM]),
    BOX_FIELD("ap_large", average_precision[BOX_SIZE_LARGE]),
    BOX_FIELD("ar_large", average_recall[BOX_SIZE_LARGE]),
    {0},
};
static const struct field threshold_fields[] = {
    FIELD("best_min_score", boxes.best_min_score, .format = FORMAT_FLOAT),
    {0},
};
static const struct field pixel_fields[] = {
    FIELD("iou", pixels.iou, ),
    FIELD("miou", pixels.miou, ),
    FIELD("pixel_accuracy", pixels.accuracy, ),
    {0},
};
static const struct field label_fields[] = {
    FIELD("accuracy", labels.accuracy, ),
    FIELD("detection_rate", labels.detection_rate, ),
    FIELD("false_alarm_rate", labels.false_alarm_rate, ),
    FIELD("precision", labels.precision, ),
    FIELD("f1", labels.f1, ),
    {0},
};
static const struct field rank_fields[] = {
    FIELD("top3", labels.top3, .omits_null = true),
    {0},
};
static const struct field calibration_fields[] = {
    FIELD("log_loss", calibration.log_loss, ),
    FIELD("calibration_error", calibration.error, ),
    FIELD("best_temperature", calibration.best_temperature, .format = FORMAT_FLOAT,
          .omits_null = true),
    {0},
};
static const struct field style_fields[] = {
    FIELD("content_error", style.content_error, ),
    FIELD("style_error", style.style_error, ),
    FIELD("error", style.error, ),
    {0},
};

/* Sets each of `fields`, to NAN if it is not a number in `json`. Returns whether any key exists. */
static bool parse_fields(void *base, const struct field *fields, const json_t *json)
{
    bool has_any = false;
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it misses the terminator */
    for (const struct field *field = fields; field->key; field++) {
        const json_t *value = json_object_get(json, field->key);
        G_STRUCT_MEMBER(double, base, field->offset) =
            json_is_number(value) ? json_number_value(value) : NAN;
        has_any |= value != NULL;
    }
    return has_any;
}

static void serialize_fields(json_t *json, const struct field *fields, const void *base)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it misses the terminator */
    for (const struct field *field = fields; field->key; field++) {
        double value = G_STRUCT_MEMBER(double, base, field->offset);
        if (isnan(value) && field->omits_null)
            continue;
        if (isnan(value) || field->format == FORMAT_FLOAT)
            json_object_set_new(json, field->key, json_float((float)value));
        else
            json_object_set_new(json, field->key, json_real(value));
    }
}

static void parse_class_boxes(metrics *scores, json_t *by_class)
{
    if (!json_object_size(by_class))
        return;
    scores->by_class = g_new0(struct class_metrics, json_object_size(by_class));
    const char *name;
    json_t *entry;
    json_object_foreach (by_class, name, entry)
        parse_fields(&scores->by_class[names_add(&scores->classes, name)].boxes, box_fields, entry);
}

metrics *metrics_from_json(const json_t *json)
{
    metrics *scores = g_new0(metrics, 1);
    scores->image_count = (guint)json_get_integer(json, "images");
    scores->boxes.is_set = parse_fields(&scores->boxes.mean, box_fields, json);
    parse_fields(scores, threshold_fields, json);
    scores->pixels.is_set = parse_fields(scores, pixel_fields, json);
    scores->labels.is_set = parse_fields(scores, label_fields, json);
    parse_fields(scores, rank_fields, json);
    scores->calibration.is_set = parse_fields(scores, calibration_fields, json);
    scores->style.is_set = parse_fields(scores, style_fields, json);
    parse_class_boxes(scores, json_object_get(json, "classes"));
    return scores;
}

metrics *metrics_new(char *const *classes, guint image_count)
{
    metrics *scores = metrics_from_json(NULL);
    scores->image_count = image_count;
    scores->classes = g_strdupv((GStrv)classes);
    scores->by_class = g_new0(struct class_metrics, names_count(classes));
    for (int class = 0; class < names_count(classes); class++)
        parse_fields(&scores->by_class[class].boxes, box_fields, NULL);
    return scores;
}

void metrics_free(metrics *scores)
{
    g_strfreev(scores->classes);
    g_free(scores->by_class);
    g_free(scores->labels.confusion);
    g_free(scores);
}

static json_t *serialize_curves(const metrics *scores)
{
    json_t *curves = json_object();
    for (int class = 0; class < names_count(scores->classes); class++) {
        if (!scores->by_class[class].has_curve)
            continue;
        json_t *points = json_array();
        for (int i = 0; i < PR_CURVE_POINTS; i++) {
            double precision = scores->by_class[class].curve[i];
            json_array_append_new(points, json_real(round(precision * 1000) / 1000));
        }
        json_object_set_new(curves, scores->classes[class], points);
    }
    return curves;
}

static json_t *serialize_class_boxes(const metrics *scores)
{
    json_t *by_class = json_object();
    for (int class = 0; class < names_count(scores->classes); class++) {
        json_t *entry = json_object();
        serialize_fields(entry, box_fields, &scores->by_class[class].boxes);
        json_object_set_new(by_class, scores->classes[class], entry);
    }
    return by_class;
}

static json_t *serialize_confusion(confusion *matrix)
{
    json_t *rows = json_array();
    for (int actual = 0; matrix && actual < matrix->class_count; actual++) {
        json_t *row = json_array();
        for (int predicted = 0; predicted < matrix->class_count; predicted++)
            json_array_append_new(row, json_integer(*confusion_cell(matrix, actual, predicted)));
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *metrics_to_json(const metrics *scores)
{
    json_t *json = json_pack("{s:i}", "images", (int)scores->image_count);
    if (scores->has_curves)
        json_object_set_new(json, "precision_recall", serialize_curves(scores));
    if (scores->boxes.is_set) {
        serialize_fields(json, box_fields, &scores->boxes.mean);
        serialize_fields(json, threshold_fields, scores);
        json_object_set_new(json, "classes", serialize_class_boxes(scores));
    }
    if (scores->pixels.is_set)
        serialize_fields(json, pixel_fields, scores);
    if (scores->labels.is_set) {
        serialize_fields(json, label_fields, scores);
        json_object_set_new(json, "confusion", serialize_confusion(scores->labels.confusion));
        serialize_fields(json, rank_fields, scores);
    }
    if (scores->calibration.is_set)
        serialize_fields(json, calibration_fields, scores);
    if (scores->style.is_set)
        serialize_fields(json, style_fields, scores);
    return json;
}
