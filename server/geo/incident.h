/*
 * An incident is a group of alerts whose bearings cross at one position. This module has the
 * grouping rules; the store applies them in the transaction that changes an alert. The functions
 * are pure; any thread may call them.
 */
#pragma once

#include "base/json.h"
#include "geo/triangulation.h"

enum { CAMERA_NAME_SIZE = 65, VERDICT_SIZE = 16 };

/* What the grouping rules need from an alert that has a bearing and a camera position. */
struct alert_bearing {
    gint64 alert_id;
    gint64 incident_id; /* 0 if it belongs to none */
    char camera[CAMERA_NAME_SIZE];
    char verdict[VERDICT_SIZE]; /* empty if there is none */
    bool is_open;
    gint64 first_seen_ms, last_seen_ms;
    struct bearing_line line;
};

/* The standard deviation of a bearing to the center of a box that spans `box_degrees`. */
double alert_bearing_get_sigma(double box_degrees);
bool alert_bearing_is_dismissed(const struct alert_bearing *alert);

/*
 * Chooses the group that the new `alert` forms with `others`: the open alerts without an incident,
 * and all alerts of the open incidents, ordered by alert id. Returns an array of alert_bearing that
 * includes `alert`, and at most one incident's alerts. Returns NULL if no bearing crosses that of
 * `alert`, or if two groups are equally well supported. The caller owns the array.
 */
GArray *incident_find_group(const struct alert_bearing *alert, const GArray *others);

struct incident {
    gint64 id;
    bool is_open; /* it has an open alert that is not a false alarm */
    bool has_position;
    struct position_estimate position;
    GArray *alerts; /* of alert_bearing, ordered by alert id; owned */
};

/* Takes over `alerts`, and derives the state and the position from them. */
struct incident incident_create(gint64 id, GArray *alerts);
void incident_clear(struct incident *incident);
typedef struct incident scoped_incident;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scoped_incident, incident_clear)

/* The API's Incident, without `created_at`. */
json_t *incident_to_json(const struct incident *incident);

/* A GeoJSON FeatureCollection from a page of the API's Incidents. Its `next` is kept. */
json_t *incident_page_to_geojson(const json_t *page);
