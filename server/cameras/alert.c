#include "cameras/alert.h"

#include "base/times.h"
#include "dataset/sample.h"

#include <math.h>

static const char *const close_reason_names[CLOSE_REASON_COUNT] = {NULL, "quiet", "gap", "operator",
                                                                   "camera_deleted"};

bool verdict_is_dismissal(const char *verdict)
{
    return verdict && !g_str_equal(verdict, "fire");
}

static double parse_degrees(const json_t *json, const char *key)
{
    const json_t *value = json_object_get(json, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static json_t *serialize_degrees(double degrees)
{
    return isnan(degrees) ? json_null() : json_real(degrees);
}

struct alert alert_parse(const json_t *json)
{
    struct alert alert = {.id = json_get_integer(json, "id"),
                          .is_open = json_field_is(json, "state", "open"),
                          .opened_at = json_get_time(json, "opened_at"),
                          .first_seen = json_get_time(json, "first_seen"),
                          .last_seen = json_get_time(json, "last_seen"),
                          .closed_at = json_get_time(json, "closed_at"),
                          .model = g_intern_string(json_get_string(json, "model")),
                          .label = g_intern_string(json_get_string(json, "label")),
                          .score = (float)json_get_number(json, "score"),
                          .observation_count = json_get_integer(json, "sightings"),
                          .box = box_from_json(json_object_get(json, "box")),
                          .first_box = box_from_json(json_object_get(json, "first_box")),
                          .extent = box_from_json(json_object_get(json, "extent")),
                          .width = (int)json_get_integer(json, "width"),
                          .height = (int)json_get_integer(json, "height"),
                          .latitude = parse_degrees(json, "latitude"),
                          .longitude = parse_degrees(json, "longitude"),
                          .bearing = parse_degrees(json, "bearing")};
    for (enum close_reason reason = CLOSE_QUIET; reason < CLOSE_REASON_COUNT; reason++)
        if (json_field_is(json, "close_reason", close_reason_names[reason]))
            alert.close_reason = reason;
    parse_view_name(alert.scene.view, json_get_string(json, "view"));
    alert.is_dismissed = verdict_is_dismissal(json_get_string(json, "verdict"));

    const json_t *tracking = json_object_get(json, "tracking");
    alert.scene.is_stable = json_get_boolean(tracking, "stable");
    alert.is_moving = json_get_boolean(tracking, "moving");
    alert.box_time = tracking ? json_get_integer(tracking, "box_ms") : alert.last_seen;
    alert.color = (guint32)json_get_integer(tracking, "color");
    alert.last_number = json_get_integer(tracking, "last_number");
    alert.last_received_at = json_get_integer(tracking, "last_received_ms");
    return alert;
}

json_t *alert_to_public_json(const struct alert *alert)
{
    json_t *json = json_object();
    json_object_set_new(json, "state", json_string(alert->is_open ? "open" : "closed"));
    json_object_set_new(json, "opened_at", json_time(alert->opened_at));
    json_object_set_new(json, "first_seen", json_time(alert->first_seen));
    json_object_set_new(json, "last_seen", json_time(alert->last_seen));
    json_object_set_new(json, "closed_at",
                        alert->is_open ? json_null() : json_time(alert->closed_at));
    json_object_set_new(json, "first_box", box_to_json(alert->first_box));
    json_object_set_new(json, "extent", box_to_json(alert->extent));
    json_object_set_new(json, "latitude", serialize_degrees(alert->latitude));
    json_object_set_new(json, "longitude", serialize_degrees(alert->longitude));
    json_object_set_new(json, "label", json_string(alert->label));
    json_object_set_new(json, "score", json_float(alert->score));
    json_object_set_new(json, "box", box_to_json(alert->box));
    json_object_set_new(json, "width", json_integer(alert->width));
    json_object_set_new(json, "height", json_integer(alert->height));
    json_object_set_new(json, "model", json_string(alert->model));
    json_object_set_new(json, "bearing", serialize_degrees(alert->bearing));
    json_object_set_new(json, "sightings", json_integer(alert->observation_count));
    json_object_set_new(json, "view",
                        json_pack("s?", *alert->scene.view ? alert->scene.view : NULL));
    json_object_set_new(json, "close_reason",
                        json_pack("s?", close_reason_names[alert->close_reason]));
    return json;
}

json_t *alert_to_json(const struct alert *alert)
{
    json_t *tracking = json_object();
    json_object_set_new(tracking, "stable", json_boolean(alert->scene.is_stable));
    json_object_set_new(tracking, "moving", json_boolean(alert->is_moving));
    json_object_set_new(tracking, "box_ms", json_integer(alert->box_time));
    json_object_set_new(tracking, "color", json_integer(alert->color));
    json_object_set_new(tracking, "last_number", json_integer(alert->last_number));
    json_object_set_new(tracking, "last_received_ms", json_integer(alert->last_received_at));
    json_t *json = alert_to_public_json(alert);
    json_object_set_new(json, "tracking", tracking);
    return json;
}
