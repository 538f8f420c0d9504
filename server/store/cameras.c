#include "base/times.h"
#include "store/camera_rows.h"

#define CAMERA_JSON                                                                                \
    "json_object('name', name, 'status', status, 'error', error, 'frames', frames,"                \
    " 'last_frame_time', last_frame_time, 'snapshot', snapshot, 'created_at', created_at,"         \
    " 'open_alerts', (SELECT count(*) FROM alerts WHERE state = 'open' AND camera = name),"        \
    " 'dropped_frames', coalesce(health ->> 'dropped_frames', 0),"                                 \
    " 'moving', json(coalesce(health -> 'moving', 'false')),"                                      \
    " 'views', json((SELECT json_group_array(json(summary) ORDER BY views.rowid) FROM views"       \
    "  WHERE camera_id = cameras.id AND summary NOTNULL)),"                                        \
    " 'settings', json_remove(settings, '$.private_url', '$.password'))"

static gint64 find_camera(db *d, const char *name)
{
    gint64 id = db_integer(d, "SELECT id FROM cameras WHERE name = ?", WITH(TEXT(name)));
    db_require(d, id, ERROR_NOT_FOUND, "there is no camera '%s'; PUT /v1/cameras/%s adds it", name,
               name);
    return id;
}

static json_t *describe_camera(db *d, gint64 id)
{
    return db_json(d, "SELECT " CAMERA_JSON " FROM cameras WHERE id = ?", WITH(INTEGER(id)));
}

json_t *store_put_camera(struct store *store, const char *name, const json_t *config, bool *is_new,
                         GError **error)
{
    g_autoptr(db) d = db_write(store);
    if (json_get_string(config, "model"))
        require_detector(d, json_get_string(config, "model"));
    *is_new = !db_run(d, "UPDATE cameras SET settings = ? WHERE name = ?",
                      WITH(JSON(config), TEXT(name)));
    if (*is_new)
        db_run(d,
               "INSERT INTO cameras (name, settings, health) VALUES (?, ?, json_object('heard_ms', "
               "?))",
               WITH(TEXT(name), JSON(config), INTEGER(time_now())));
    return db_commit_json(d, describe_camera(d, find_camera(d, name)), error);
}

json_t *store_get_camera(struct store *store, const char *name, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(d, describe_camera(d, find_camera(d, name)), error);
}

record_list *store_list_cameras(struct store *store, struct page page, GError **error)
{
    g_autoptr(db) d = db_read(store);
    record_list *list =
        db_page(d, PAGED("SELECT " CAMERA_JSON ", id FROM cameras WHERE true", "id"), NULL, page);
    return db_commit_list(d, list, error);
}

GStrv store_list_camera_names(struct store *store, GError **error)
{
    g_autoptr(db) d = db_read(store);
    json_auto_t *names = db_json_rows(d, "SELECT json_quote(name) FROM cameras", NULL);
    return db_commit(d, error) ? json_to_strv(names) : NULL;
}

json_t *store_list_polled_cameras(struct store *store, GError **error)
{
    g_autoptr(db) d = db_read(store);
    json_t *intervals = db_json(d,
                                "SELECT json_group_object(name, settings ->> 'interval_seconds')"
                                " FROM cameras WHERE settings ->> 'url' NOTNULL",
                                NULL);
    return db_commit_json(d, intervals, error);
}

json_t *store_load_camera(struct store *store, const char *name, int max_closed_alerts,
                          GError **error)
{
    g_autoptr(db) d = db_read(store);
    const struct binding *id = WITH(INTEGER(find_camera(d, name)));
    json_t *rows = db_json(d,
                           "SELECT json_object('settings', json(settings), 'frame_count', frames,"
                           " 'health', json(health)) FROM cameras WHERE id = ?",
                           id);
    json_object_set_new(rows, "frames",
                        db_json_rows(d,
                                     "SELECT json_set(record, '$.number', number) FROM frames"
                                     " WHERE camera_id = ? ORDER BY time_ms",
                                     id));
    json_object_set_new(
        rows, "views",
        db_json_rows(d, "SELECT record FROM views WHERE camera_id = ? ORDER BY last_number", id));
    json_object_set_new(
        rows, "alerts",
        db_json_rows(
            d,
            "SELECT json_set(record, '$.id', id, '$.verdict', verdict) FROM alerts WHERE id IN"
            " (SELECT id FROM alerts WHERE state = 'open' AND camera = ?1"
            " UNION SELECT * FROM (SELECT id FROM alerts"
            "  WHERE state = 'closed' AND camera = ?1 ORDER BY id DESC LIMIT ?2))"
            " ORDER BY id",
            WITH(TEXT(name), INTEGER(max_closed_alerts))));
    return db_commit_json(d, rows, error);
}

GBytes *store_read_snapshot(struct store *store, const char *name, gint64 *time, GError **error)
{
    g_autoptr(db) d = db_read(store);
    const struct binding *id = WITH(INTEGER(find_camera(d, name)));
    gint64 file_id = db_integer(
        d, "SELECT files.id FROM cameras JOIN files ON hash = snapshot WHERE cameras.id = ?", id);
    db_require(d, file_id, ERROR_NOT_FOUND, "camera '%s' has not sent a frame yet", name);
    *time = db_integer(d, "SELECT snapshot_ms FROM cameras WHERE id = ?", id);
    g_autoptr(GBytes) file = db_read_content(d, "files", file_id);
    return db_commit(d, error) ? g_steal_pointer(&file) : NULL;
}

json_t *store_update_camera(struct store *store, const struct camera_update *update, GError **error)
{
    g_autoptr(db) d = db_write_priority(store);
    gint64 id = find_camera(d, update->name);
    db_run(d,
           "UPDATE cameras SET status = ?1 ->> 'status', error = ?1 ->> 'error',"
           " health = ?1 WHERE id = ?2",
           WITH(JSON(update->health), INTEGER(id)));
    if (update->frame)
        frame_insert(d, id, update->frame);
    alerts_apply_updates(d, id, update->alerts);
    if (update->event)
        event_add(d, update->event, describe_camera(d, id));
    return db_commit_json(d, alerts_list_open(d, update->name), error);
}

bool store_delete_camera(struct store *store, const char *name, const GArray *alerts,
                         GError **error)
{
    g_autoptr(db) d = db_write(store);
    gint64 id = find_camera(d, name);
    alerts_apply_updates(d, id, alerts);
    clear_frames_delete(d, id);
    files_release(
        d, db_json_rows(d, "DELETE FROM frames WHERE camera_id = ? RETURNING json_quote(hash)",
                        WITH(INTEGER(id))));
    files_release(d,
                  db_json_rows(d, "DELETE FROM cameras WHERE id = ? RETURNING json_quote(snapshot)",
                               WITH(INTEGER(id))));
    return db_commit(d, error);
}
