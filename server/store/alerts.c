#include "base/times.h"
#include "store/camera_rows.h"

#define EVIDENCE_JSON                                                                              \
    "json_remove(json_set(evidence.record, '$.image', hash), '$.color', '$.is_change')"
/* A row of `evidence` without a box is a frame from before the first observation. */
#define EVIDENCE_ARRAY(box_condition)                                                              \
    "json((SELECT json_group_array(" EVIDENCE_JSON " ORDER BY time_ms) FROM evidence"              \
    " WHERE alert_id = id AND evidence.record ->> 'box' " box_condition "))"
#define ALERT_JSON                                                                                 \
    "json_set(json_remove(record, '$.tracking'), '$.id', id, '$.camera', camera,"                  \
    " '$.verdict', verdict, '$.dataset', dataset, '$.created_at', created_at,"                     \
    " '$.evidence', " EVIDENCE_ARRAY("NOTNULL") ", '$.preceding_frames', " EVIDENCE_ARRAY(         \
        "ISNULL") ")"
/* Without statistics, SQLite cannot choose among optional filters, so `source` names the rows to
 * scan. */
#define ALERT_PAGE(source)                                                                         \
    PAGED("SELECT " ALERT_JSON ", id FROM alerts " source " AND +camera = coalesce(?1, camera)"    \
          " AND +state = coalesce(?2, state) AND (NOT ?3 OR (verdict NOTNULL) = ?4)",              \
          "id")

json_t *alert_describe(db *d, gint64 id)
{
    json_t *alert = db_json(d, "SELECT " ALERT_JSON " FROM alerts WHERE id = ?", WITH(INTEGER(id)));
    db_require(d, alert, ERROR_NOT_FOUND, "there is no alert %" G_GINT64_FORMAT, id);
    return alert;
}

static void insert_preceding_frame(db *d, gint64 alert_id, const struct preceding_frame *frame)
{
    if (!has_space_for_frame(d, frame->file))
        return;
    g_autofree char *hash = sha256_hex(frame->file);
    file_put(d, hash, frame->file);
    db_run(d,
           "INSERT INTO evidence (alert_id, time_ms, record, hash, bytes) VALUES (?, ?, ?, ?, ?)",
           WITH(INTEGER(alert_id), INTEGER(frame->time), JSON(frame->record), TEXT(hash),
                INTEGER((gint64)g_bytes_get_size(frame->file))));
}

static void apply_update(db *d, gint64 camera_id, const struct alert_update *update)
{
    gint64 id =
        db_integer(d,
                   "INSERT INTO alerts (id, camera, state, first_ms, last_ms, record)"
                   " VALUES (nullif(?5, 0), (SELECT name FROM cameras WHERE id = ?2),"
                   "  ?1 ->> 'state', ?3, ?4, ?1)"
                   " ON CONFLICT DO UPDATE SET state = ?1 ->> 'state', first_ms = ?3,"
                   "  last_ms = ?4, record = ?1 RETURNING id",
                   WITH(JSON(update->record), INTEGER(camera_id),
                        INTEGER(json_get_time(update->record, "first_seen")),
                        INTEGER(json_get_time(update->record, "last_seen")), INTEGER(*update->id)));
    *update->id = id;
    for (size_t i = 0; i < json_array_size(update->evidence); i++) {
        const json_t *observation = json_array_get(update->evidence, i);
        db_run(d,
               "INSERT OR IGNORE INTO evidence SELECT ?, time_ms, ?, hash, octet_length(content)"
               " FROM frames JOIN files USING (hash) WHERE camera_id = ? AND time_ms = ?",
               WITH(INTEGER(id), JSON(observation), INTEGER(camera_id),
                    INTEGER(json_get_time(observation, "time"))));
    }
    for (guint i = 0; update->preceding_frames && i < update->preceding_frames->len; i++)
        insert_preceding_frame(d, id,
                               &g_array_index(update->preceding_frames, struct preceding_frame, i));
    if (update->event)
        event_add(d, update->event, alert_describe(d, id));
}

void alerts_apply_updates(db *d, gint64 camera_id, const GArray *updates)
{
    for (guint i = 0; updates && i < updates->len; i++)
        apply_update(d, camera_id, &g_array_index(updates, struct alert_update, i));
}

json_t *alerts_list_open(db *d, const char *camera)
{
    return db_json_rows(
        d, "SELECT " ALERT_JSON " FROM alerts WHERE state = 'open' AND camera = ? ORDER BY id",
        WITH(TEXT(camera)));
}

json_t *store_list_open_alerts(struct store *store, const char *camera, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(d, alerts_list_open(d, camera), error);
}

json_t *store_get_alert(struct store *store, gint64 id, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(d, alert_describe(d, id), error);
}

static struct page_query select_page_query(struct alert_filter filter)
{
    if (g_strcmp0(filter.state, "open") == 0)
        return ALERT_PAGE("WHERE id IN (SELECT id FROM alerts WHERE state = 'open')");
    if (filter.camera)
        return ALERT_PAGE("INDEXED BY alert_ids_by_camera WHERE camera = ?1");
    if (filter.filters_by_verdict)
        return ALERT_PAGE("INDEXED BY alert_ids_by_judgment WHERE (verdict NOTNULL) = ?4");
    return ALERT_PAGE("WHERE true");
}

record_list *store_list_alerts(struct store *store, struct alert_filter filter, struct page page,
                               GError **error)
{
    g_autoptr(db) d = db_read(store);
    record_list *list =
        db_page(d, select_page_query(filter),
                WITH(TEXT(filter.camera), TEXT(filter.state), INTEGER(filter.filters_by_verdict),
                     INTEGER(filter.has_verdict)),
                page);
    return db_commit_list(d, list, error);
}

json_t *store_list_overlapping_alerts(struct store *store, gint64 id, GError **error)
{
    g_autoptr(db) d = db_read(store);
    json_t *alerts = db_json_rows(
        d,
        "SELECT json_set(other.record, '$.id', other.id, '$.verdict', other.verdict,"
        " '$.filed_evidence', json(other.filed_evidence),"
        " '$.filed_in', (SELECT name FROM datasets"
        "  WHERE name = substr(other.dataset, 1, instr(other.dataset, ':') - 1)),"
        " '$.has_filed_version', EXISTS (SELECT 1 FROM datasets WHERE ref = other.dataset))"
        " FROM alerts AS own JOIN alerts AS other USING (camera) WHERE own.id = ?"
        " AND other.last_ms >= own.first_ms AND other.first_ms <= own.last_ms",
        WITH(INTEGER(id)));
    return db_commit_json(d, alerts, error);
}

char *store_find_image_split(struct store *store, const char *hash)
{
    g_autoptr(db) d = db_read(store);
    return db_text(
        d,
        "SELECT split FROM dataset_samples WHERE (dataset_id, number) IN"
        " (SELECT (SELECT max(id) FROM datasets WHERE collection_id = found.collection_id), number"
        "  FROM (" SAMPLES_WITH_FILE(
            "true") ") AS found)"
                    " AND record ->> 'image' = ?1 ORDER BY split = 'train'",
        WITH(TEXT(hash)));
}

static bool apply_filing(db *d, const struct filing *filing, GError **error)
{
    if (!filing->samples->len)
        return true;
    json_auto_t *dataset = dataset_append(d, filing->dataset, filing->initial_stats,
                                          (const struct new_sample *)filing->samples->data,
                                          filing->samples->len, error);
    json_auto_t *ref = json_version_ref(json_array_size(filing->evidence) ? dataset : NULL);
    db_run(d, "UPDATE alerts SET dataset = ?, filed_evidence = ? WHERE id = ?",
           WITH(TEXT(json_string_value(ref)), JSON(filing->evidence), INTEGER(filing->alert_id)));
    return dataset != NULL;
}

json_t *store_judge_alert(struct store *store, gint64 id, struct verdict_update update,
                          GError **error)
{
    g_autoptr(db) d = db_write(store);
    for (guint i = 0; update.filings && i < update.filings->len; i++)
        if (!apply_filing(d, &g_array_index(update.filings, struct filing, i), error))
            return NULL;
    if (db_run(d, "UPDATE alerts SET verdict = ?1 WHERE id = ?2 AND verdict IS NOT ?1",
               WITH(TEXT(update.verdict), INTEGER(id))))
        event_add(d, "alert.judged", alert_describe(d, id));
    return db_commit_json(d, alert_describe(d, id), error);
}
