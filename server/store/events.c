/* The event log. An event and its deliveries are written in the transaction that causes them. */
#include "base/times.h"
#include "store/shared.h"
#include "store/webhooks.h"

gint64 event_insert(db *d, const char *type, const json_t *data)
{
    json_auto_t *payload = json_pack("{s:s, s:o, s:O?}", "type", type, "timestamp",
                                     json_time(time_now()), "data", data);
    db_mark_new_event(d);
    return db_integer(d, "INSERT INTO events (payload) VALUES (?) RETURNING id",
                      WITH(JSON(payload)));
}

static char *get_queue_name(const char *type, const json_t *data)
{
    if (g_str_has_prefix(type, "incident."))
        return g_strdup_printf("incident:%" G_GINT64_FORMAT, json_get_integer(data, "id"));
    const char *key = g_str_has_prefix(type, "alert.") ? "camera" : "name";
    return g_strconcat("camera:", json_get_string(data, key), NULL);
}

/*
 * Without an `events` filter, a json webhook gets every event. A chat gets no incident events,
 * which its alert messages already show, and gets dusk and recovery only after a fault.
 */
static void enqueue_event(db *d, gint64 event_id, const char *type, const char *queue)
{
    db_run(
        d,
        "INSERT INTO deliveries (webhook_id, event_id, queue) SELECT id, ?1, ?3 FROM webhooks"
        " WHERE enabled AND CASE"
        "  WHEN record ->> 'events' NOTNULL"
        "   THEN ?2 IN (SELECT value FROM json_each(record, '$.events'))"
        "  WHEN record ->> 'format' = 'json' THEN 1"
        "  WHEN ?2 IN ('camera.night', 'camera.recovered')"
        "   THEN (SELECT payload ->> 'type' FROM deliveries JOIN events ON events.id = event_id"
        "    WHERE queue = ?3 AND webhook_id = webhooks.id AND payload ->> 'type' GLOB 'camera.*'"
        "    ORDER BY event_id DESC LIMIT 1) NOT IN ('camera.night', 'camera.recovered')"
        "  ELSE ?2 NOT GLOB 'incident.*' END",
        WITH(INTEGER(event_id), TEXT(type), TEXT(queue)));
    /* A new alert does not wait out the backoff of the events before it. */
    if (g_str_equal(type, "alert.opened"))
        db_run(d,
               "UPDATE deliveries SET due_ms = 0 WHERE webhook_id IN (SELECT webhook_id FROM"
               " deliveries WHERE event_id = ?) AND queue = ? AND state = 'pending' AND due_ms",
               WITH(INTEGER(event_id), TEXT(queue)));
}

void event_add(db *d, const char *type, json_t *data)
{
    json_auto_t *owned = data;
    g_autofree char *queue = get_queue_name(type, owned);
    enqueue_event(d, event_insert(d, type, owned), type, queue);
    if (g_str_has_prefix(type, "alert."))
        incident_update_for_alert(d, json_get_integer(owned, "id"));
}

record_list *store_list_events(struct store *store, struct page page, GError **error)
{
    g_autoptr(db) d = db_read(store);
    record_list *list =
        db_page(d, PAGED("SELECT json_set(payload, '$.id', id), id FROM events WHERE true", "id"),
                NULL, page);
    return db_commit_list(d, list, error);
}
