#include "geo/incident.h"

#include <math.h>

/* The assumed error of a camera's configured azimuth and of its lens model. */
constexpr double CALIBRATION_SIGMA_DEGREES = 1;

/* Alerts whose capture times are further apart than this are of different fires. */
enum { MAX_TIME_GAP_MS = 15 * 60 * 1000 };

static const struct alert_bearing *get_alert(const GArray *alerts, guint index)
{
    return &g_array_index(alerts, struct alert_bearing, index);
}

double alert_bearing_get_sigma(double box_degrees)
{
    /* The fire is equally likely to be under any part of the box. */
    return hypot(CALIBRATION_SIGMA_DEGREES, box_degrees / sqrt(12));
}

bool alert_bearing_is_dismissed(const struct alert_bearing *alert)
{
    return g_str_equal(alert->verdict, "false_alarm");
}

static bool is_active(const struct alert_bearing *alert)
{
    return alert->is_open && !alert_bearing_is_dismissed(alert);
}

/* One camera's alerts share its calibration error, so only the last one of each camera counts. */
static bool estimate_position(const GArray *alerts, struct position_estimate *position)
{
    g_autoptr(GHashTable) cameras = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree struct bearing_line *lines = g_new(struct bearing_line, alerts->len);
    gsize line_count = 0;
    for (guint i = alerts->len; i-- > 0;) {
        const struct alert_bearing *alert = get_alert(alerts, i);
        if (!alert_bearing_is_dismissed(alert) && g_hash_table_add(cameras, (void *)alert->camera))
            lines[line_count++] = alert->line;
    }
    return triangulate_bearings(lines, line_count, position);
}

/* Whether `alert` was seen while an active alert of `group` was, and by none of their cameras. */
static bool is_compatible(const GArray *group, const struct alert_bearing *alert)
{
    bool is_concurrent = false;
    for (guint i = 0; i < group->len; i++) {
        const struct alert_bearing *member = get_alert(group, i);
        if (!is_active(member))
            continue;
        if (g_str_equal(member->camera, alert->camera))
            return false;
        is_concurrent |= alert->first_seen_ms <= member->last_seen_ms + MAX_TIME_GAP_MS &&
                         member->first_seen_ms <= alert->last_seen_ms + MAX_TIME_GAP_MS;
    }
    return is_concurrent;
}

/* Appends `alert` to `group` if the group then has a position. */
static bool try_append(GArray *group, const struct alert_bearing *alert)
{
    if (!is_active(alert) || !is_compatible(group, alert))
        return false;
    struct position_estimate position;
    g_array_append_vals(group, alert, 1);
    if (estimate_position(group, &position))
        return true;
    g_array_set_size(group, group->len - 1);
    return false;
}

/* The group of `alert` with `seed` and its incident, extended greedily; or NULL. */
static GArray *grow_group(const struct alert_bearing *alert, const struct alert_bearing *seed,
                          const GArray *others)
{
    g_autoptr(GArray) group = g_array_new(FALSE, FALSE, sizeof(struct alert_bearing));
    for (guint i = 0; i < others->len; i++) {
        const struct alert_bearing *other = get_alert(others, i);
        if (other == seed || (seed->incident_id && other->incident_id == seed->incident_id))
            g_array_append_vals(group, other, 1);
    }
    if (!try_append(group, alert))
        return NULL;
    for (guint i = 0; i < others->len; i++)
        if (!get_alert(others, i)->incident_id)
            try_append(group, get_alert(others, i));
    return g_steal_pointer(&group);
}

static guint count_active_alerts(const GArray *group)
{
    guint count = 0;
    for (guint i = 0; i < group->len; i++)
        count += is_active(get_alert(group, i));
    return count;
}

static bool contains_alert(const GArray *group, gint64 alert_id)
{
    for (guint i = 0; i < group->len; i++)
        if (get_alert(group, i)->alert_id == alert_id)
            return true;
    return false;
}

GArray *incident_find_group(const struct alert_bearing *alert, const GArray *others)
{
    g_autoptr(GArray) best = NULL;
    guint best_count = 0;
    bool is_ambiguous = false;
    for (guint i = 0; i < others->len; i++) {
        const struct alert_bearing *seed = get_alert(others, i);
        if (best && contains_alert(best, seed->alert_id))
            continue;
        g_autoptr(GArray) group = grow_group(alert, seed, others);
        guint count = group ? count_active_alerts(group) : 0;
        if (count > best_count) {
            g_clear_pointer(&best, g_array_unref);
            best = g_steal_pointer(&group);
            best_count = count;
            is_ambiguous = false;
        } else if (count == best_count) {
            is_ambiguous = true;
        }
    }
    return is_ambiguous ? NULL : g_steal_pointer(&best);
}

struct incident incident_create(gint64 id, GArray *alerts)
{
    struct incident created = {.id = id, .is_open = count_active_alerts(alerts) > 0};
    created.alerts = alerts;
    created.has_position = estimate_position(alerts, &created.position);
    return created;
}

void incident_clear(struct incident *incident)
{
    g_clear_pointer(&incident->alerts, g_array_unref);
}

static json_t *alert_bearing_to_json(const struct alert_bearing *alert)
{
    return json_pack("{s:I, s:s, s:f, s:f, s:f, s:s, s:s?}", "alert", (json_int_t)alert->alert_id,
                     "camera", alert->camera, "latitude", alert->line.origin.latitude, "longitude",
                     alert->line.origin.longitude, "bearing", alert->line.bearing, "state",
                     alert->is_open ? "open" : "closed", "verdict",
                     *alert->verdict ? alert->verdict : NULL);
}

/* Rounded to about a meter. */
static json_t *coordinate_to_json(double degrees)
{
    return json_real(round(degrees * 1e5) / 1e5);
}

json_t *incident_to_json(const struct incident *incident)
{
    json_t *ids = json_array(), *bearings = json_array();
    for (guint i = 0; i < incident->alerts->len; i++) {
        json_array_append_new(ids, json_integer(get_alert(incident->alerts, i)->alert_id));
        json_array_append_new(bearings, alert_bearing_to_json(get_alert(incident->alerts, i)));
    }
    json_t *latitude = NULL, *longitude = NULL, *radius = NULL;
    if (incident->has_position) {
        latitude = coordinate_to_json(incident->position.point.latitude);
        longitude = coordinate_to_json(incident->position.point.longitude);
        radius = json_integer((json_int_t)ceil(incident->position.radius_meters));
    }
    return json_pack("{s:I, s:s, s:o?, s:o?, s:o?, s:o, s:o}", "id", (json_int_t)incident->id,
                     "state", incident->is_open ? "open" : "closed", "latitude", latitude,
                     "longitude", longitude, "radius_meters", radius, "alerts", ids, "bearings",
                     bearings);
}

/* RFC 7946: longitude comes first, and a feature without a location has a null geometry. */
static json_t *create_feature(json_t *incident)
{
    json_t *latitude = json_object_get(incident, "latitude"), *geometry = NULL;
    if (json_is_number(latitude))
        geometry = json_pack("{s:s, s:[O, O]}", "type", "Point", "coordinates",
                             json_object_get(incident, "longitude"), latitude);
    return json_pack("{s:s, s:O, s:o?, s:O}", "type", "Feature", "id",
                     json_object_get(incident, "id"), "geometry", geometry, "properties", incident);
}

json_t *incident_page_to_geojson(const json_t *page)
{
    const json_t *items = json_object_get(page, "items");
    json_t *features = json_array();
    for (size_t i = 0; i < json_array_size(items); i++)
        json_array_append_new(features, create_feature(json_array_get(items, i)));
    return json_pack("{s:s, s:o, s:O}", "type", "FeatureCollection", "features", features, "next",
                     json_object_get(page, "next"));
}
