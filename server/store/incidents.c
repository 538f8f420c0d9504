#include "store/incidents.h"

#include "store/shared.h"

/* Bounds the quadratic search for a group, which runs inside a write transaction. */
enum { MAX_CANDIDATE_COUNT = 128 };

/*
 * The last item is the first box's angular width. It uses the view's field of view, else the
 * camera's, else 60 degrees for a camera that has been deleted.
 */
#define ALERT_BEARINGS                                                                             \
    "SELECT json_array(alerts.id, coalesce(incident_id, 0), camera, coalesce(verdict, ''),"        \
    " state = 'open', first_ms, last_ms, record ->> 'latitude', record ->> 'longitude',"           \
    " record ->> 'bearing', coalesce((SELECT value ->> 'field_of_view'"                            \
    "  FROM json_each(settings, '$.views') WHERE value ->> 'name' = record ->> 'view'),"           \
    "  settings ->> 'field_of_view', 60) * 1.0"                                                    \
    "  * (record ->> '$.first_box.x_max' - record ->> '$.first_box.x_min') / (record ->> "         \
    "'width'))"                                                                                    \
    " FROM alerts LEFT JOIN incident_alerts ON alert_id = alerts.id"                               \
    " LEFT JOIN cameras ON cameras.name = camera"

#define INCIDENT_JSON "json_set(record, '$.created_at', created_at)"
#define INCIDENT_PAGE(condition)                                                                   \
    PAGED("SELECT " INCIDENT_JSON ", id FROM incidents WHERE " condition, "id")

/* False for an alert without a bearing or a camera position. */
static bool parse_alert_bearing(json_t *row, struct alert_bearing *alert)
{
    json_int_t alert_id, incident_id, first_seen_ms, last_seen_ms;
    const char *camera, *verdict;
    int is_open;
    double box_degrees;
    struct bearing_line line;
    if (json_unpack(row, "[IIssiIIFFFF]", &alert_id, &incident_id, &camera, &verdict, &is_open,
                    &first_seen_ms, &last_seen_ms, &line.origin.latitude, &line.origin.longitude,
                    &line.bearing, &box_degrees) != 0)
        return false;
    line.sigma = alert_bearing_get_sigma(box_degrees);
    *alert = (struct alert_bearing){.alert_id = alert_id,
                                    .incident_id = incident_id,
                                    .is_open = is_open,
                                    .first_seen_ms = first_seen_ms,
                                    .last_seen_ms = last_seen_ms,
                                    .line = line};
    g_strlcpy(alert->camera, camera, sizeof alert->camera);
    g_strlcpy(alert->verdict, verdict, sizeof alert->verdict);
    return true;
}

/* `sql` extends ALERT_BEARINGS. Returns an array of alert_bearing. */
static GArray *load_bearings(db *d, const char *sql, const struct binding *bindings)
{
    json_auto_t *rows = db_json_rows(d, sql, bindings);
    GArray *alerts = g_array_new(FALSE, FALSE, sizeof(struct alert_bearing));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct alert_bearing alert;
        if (parse_alert_bearing(json_array_get(rows, i), &alert))
            g_array_append_val(alerts, alert);
    }
    return alerts;
}

static gint64 find_incident_id(db *d, gint64 alert_id)
{
    return db_integer(d, "SELECT incident_id FROM incident_alerts WHERE alert_id = ?",
                      WITH(INTEGER(alert_id)));
}

static struct incident load_incident(db *d, gint64 id)
{
    return incident_create(
        id, load_bearings(d, ALERT_BEARINGS " WHERE incident_id = ? ORDER BY alerts.id",
                          WITH(INTEGER(id))));
}

static json_t *describe_incident(db *d, gint64 id)
{
    json_t *incident =
        db_json(d, "SELECT " INCIDENT_JSON " FROM incidents WHERE id = ?", WITH(INTEGER(id)));
    db_require(d, incident, ERROR_NOT_FOUND, "there is no incident %" G_GINT64_FORMAT, id);
    return incident;
}

static GArray *find_group(db *d, gint64 alert_id)
{
    g_autoptr(GArray) own =
        load_bearings(d, ALERT_BEARINGS " WHERE alerts.id = ?", WITH(INTEGER(alert_id)));
    if (!own->len)
        return NULL;
    g_autoptr(GArray) others = load_bearings(
        d,
        ALERT_BEARINGS
        " WHERE alerts.id != ? AND alerts.id IN"
        " (SELECT * FROM (SELECT id FROM alerts WHERE state = 'open'"
        "   AND record ->> 'bearing' NOTNULL AND id NOT IN (SELECT alert_id FROM incident_alerts)"
        "   ORDER BY id DESC LIMIT ?)"
        "  UNION SELECT alert_id FROM incidents JOIN incident_alerts ON incident_id = incidents.id"
        "   WHERE incidents.state = 'open') ORDER BY alerts.id",
        WITH(INTEGER(alert_id), INTEGER(MAX_CANDIDATE_COUNT)));
    return incident_find_group(&g_array_index(own, struct alert_bearing, 0), others);
}

/* Returns the id of the incident that the alert starts or joins, or 0. */
static gint64 assign_incident(db *d, gint64 alert_id, bool *is_new)
{
    g_autoptr(GArray) group = find_group(d, alert_id);
    if (!group)
        return 0;
    gint64 id = 0;
    for (guint i = 0; i < group->len; i++)
        id = MAX(id, g_array_index(group, struct alert_bearing, i).incident_id);
    *is_new = id == 0;
    if (*is_new)
        id = db_integer(d, "INSERT INTO incidents DEFAULT VALUES RETURNING id", NULL);
    for (guint i = 0; i < group->len; i++)
        db_run(d, "INSERT OR IGNORE INTO incident_alerts VALUES (?, ?)",
               WITH(INTEGER(g_array_index(group, struct alert_bearing, i).alert_id), INTEGER(id)));
    return id;
}

void incident_update_for_alert(db *d, gint64 alert_id)
{
    bool is_new = false;
    gint64 id = find_incident_id(d, alert_id);
    if (!id)
        id = assign_incident(d, alert_id, &is_new);
    if (!id)
        return;
    bool was_open =
        db_integer(d, "SELECT state = 'open' FROM incidents WHERE id = ?", WITH(INTEGER(id)));
    g_auto(scoped_incident) incident = load_incident(d, id);
    json_auto_t *record = incident_to_json(&incident);
    if (!db_run(d,
                "UPDATE incidents SET state = ?1 ->> 'state', record = ?1"
                " WHERE id = ?2 AND record != ?1",
                WITH(JSON(record), INTEGER(id))))
        return;
    const char *change = was_open && !incident.is_open ? "incident.closed" : "incident.updated";
    event_add(d, is_new ? "incident.opened" : change, describe_incident(d, id));
}

json_t *store_get_incident(struct store *store, gint64 id, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(d, describe_incident(d, id), error);
}

/* Each has the parameters ?1, the state, and ?2, the alert's id. */
static struct page_query select_page_query(struct incident_filter filter)
{
    if (filter.alert_id)
        return INCIDENT_PAGE("state = coalesce(?1, state) AND id = (SELECT incident_id FROM "
                             "incident_alerts WHERE alert_id = ?2)");
    return filter.state ? INCIDENT_PAGE("state = ?1 AND ?2 = 0") : INCIDENT_PAGE("?2 = 0");
}

record_list *store_list_incidents(struct store *store, struct incident_filter filter,
                                  struct page page, GError **error)
{
    g_autoptr(db) d = db_read(store);
    record_list *list = db_page(d, select_page_query(filter),
                                WITH(TEXT(filter.state), INTEGER(filter.alert_id)), page);
    return db_commit_list(d, list, error);
}

struct incident store_load_alert_incident(struct store *store, gint64 alert_id)
{
    g_autoptr(db) d = db_read(store);
    return load_incident(d, find_incident_id(d, alert_id));
}
