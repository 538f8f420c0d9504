#include "cameras/observation.h"

#include "base/times.h"
#include "dataset/sample.h"

/* Boxes overlap if, once padded, their intersection is at least this fraction of the smaller. */
static const float BOX_PADDING = 0.01F, MIN_OVERLAP_FRACTION = 0.1F;

static const char *const condition_names[FRAME_CONDITION_COUNT] = {"usable", "dark", "blank",
                                                                   "repeat"};

struct observation observation_parse(const json_t *json)
{
    return (struct observation){.time = json_get_time(json, "time"),
                                .model = g_intern_string(json_get_string(json, "model")),
                                .label = g_intern_string(json_get_string(json, "label")),
                                .width = (int)json_get_integer(json, "width"),
                                .height = (int)json_get_integer(json, "height"),
                                .score = (float)json_get_number(json, "score"),
                                .box = box_from_json(json_object_get(json, "box")),
                                .color = (guint32)json_get_integer(json, "color"),
                                .is_change = json_get_boolean(json, "is_change")};
}

json_t *observation_to_json(const struct observation *observation)
{
    return json_pack("{s:o, s:s, s:i, s:i, s:s, s:o, s:o, s:i, s:b}", "time",
                     json_time(observation->time), "model", observation->model, "width",
                     observation->width, "height", observation->height, "label", observation->label,
                     "score", json_float(observation->score), "box", box_to_json(observation->box),
                     "color", (int)observation->color, "is_change", observation->is_change);
}

struct box normalize_box(struct box box, int width, int height)
{
    return box_scale(box, 1 / (float)width, 1 / (float)height);
}

struct box observation_get_normalized_box(const struct observation *observation)
{
    return normalize_box(observation->box, observation->width, observation->height);
}

static struct box pad_box(struct box box)
{
    return (struct box){box.x_min - BOX_PADDING, box.y_min - BOX_PADDING, box.x_max + BOX_PADDING,
                        box.y_max + BOX_PADDING};
}

bool boxes_overlap(struct box a, struct box b)
{
    a = pad_box(a);
    b = pad_box(b);
    return box_area(box_clip(a, b)) >= MIN_OVERLAP_FRACTION * MIN(box_area(a), box_area(b));
}

float compute_padded_iou(struct box a, struct box b)
{
    return box_iou(pad_box(a), pad_box(b));
}

void parse_view_name(char name[VIEW_NAME_SIZE], const char *text)
{
    g_strlcpy(name, text ? text : "", VIEW_NAME_SIZE);
}

bool scene_equal(const struct scene *a, const struct scene *b)
{
    return (!a->is_stable && !b->is_stable) || g_str_equal(a->view, b->view);
}

frame_record *frame_record_new(gint64 time)
{
    frame_record *record = g_new0(frame_record, 1);
    record->time = record->reported_time = time;
    record->is_tracked = true;
    record->observations = g_array_new(FALSE, FALSE, sizeof(struct observation));
    return record;
}

void frame_record_free(frame_record *record)
{
    g_array_unref(record->observations);
    g_free(record);
}

frame_record *frame_record_parse(const json_t *json)
{
    frame_record *record = frame_record_new(json_get_time(json, "time"));
    record->number = json_get_integer(json, "number");
    record->reported_time -= json_get_integer(json, "time_adjustment_ms");
    record->received_at = json_get_integer(json, "received_ms");
    record->is_time_estimated = json_get_boolean(json, "time_estimated");
    record->fingerprint = json_get_integer(json, "fingerprint");
    parse_view_name(record->scene.view, json_get_string(json, "view"));
    record->scene.is_stable = json_get_boolean(json, "stable");
    record->offset_x = (float)json_get_number(json, "offset_x");
    record->offset_y = (float)json_get_number(json, "offset_y");
    for (enum frame_condition condition = 0; condition < FRAME_CONDITION_COUNT; condition++)
        if (json_field_is(json, "condition", condition_names[condition]))
            record->condition = condition;
    record->is_tracked = !json_get_boolean(json, "untracked");
    record->min_peak_score = (float)json_get_number(json, "needed_peak");
    record->min_change_peak_score = (float)json_get_number(json, "needed_change_peak");
    record->is_evidence_candidate = json_get_boolean(json, "worth_keeping");
    record->overlap_count = (int)json_get_integer(json, "overlap_count");
    const json_t *observations = json_object_get(json, "sightings");
    for (size_t i = 0; i < json_array_size(observations); i++) {
        struct observation observation = observation_parse(json_array_get(observations, i));
        g_array_append_val(record->observations, observation);
    }
    return record;
}

json_t *frame_record_to_json(const frame_record *record)
{
    json_t *observations = json_array();
    for (guint i = 0; i < record->observations->len; i++)
        json_array_append_new(observations, observation_to_json(&g_array_index(
                                                record->observations, struct observation, i)));
    json_t *json = json_object();
    json_object_set_new(json, "time", json_time(record->time));
    json_object_set_new(json, "time_adjustment_ms",
                        json_integer(record->time - record->reported_time));
    json_object_set_new(json, "received_ms", json_integer(record->received_at));
    json_object_set_new(json, "time_estimated", json_boolean(record->is_time_estimated));
    json_object_set_new(json, "fingerprint", json_integer(record->fingerprint));
    json_object_set_new(json, "view", json_string(record->scene.view));
    json_object_set_new(json, "stable", json_boolean(record->scene.is_stable));
    json_object_set_new(json, "offset_x", json_float(record->offset_x));
    json_object_set_new(json, "offset_y", json_float(record->offset_y));
    json_object_set_new(json, "condition", json_string(condition_names[record->condition]));
    json_object_set_new(json, "untracked", json_boolean(!record->is_tracked));
    json_object_set_new(json, "sightings", observations);
    json_object_set_new(json, "needed_peak", json_float(record->min_peak_score));
    json_object_set_new(json, "needed_change_peak", json_float(record->min_change_peak_score));
    json_object_set_new(json, "worth_keeping", json_boolean(record->is_evidence_candidate));
    json_object_set_new(json, "overlap_count", json_integer(record->overlap_count));
    return json;
}
