#include "store/summaries.h"

#include "store/shared.h"

#define DETECTION_EVIDENCE " FROM evidence WHERE record ->> 'box' NOTNULL"

void camera_summary_free(struct camera_summary *summary)
{
    if (!summary)
        return;
    g_free(summary->name);
    g_free(summary->status);
    g_free(summary);
}

GPtrArray *store_list_camera_summaries(struct store *store, GError **error)
{
    g_autoptr(db) d = db_read(store);
    json_auto_t *rows = db_json_rows(
        d,
        "WITH active AS (SELECT name, status, (SELECT max(id) FROM alerts WHERE state = 'open'"
        "  AND camera = name AND verdict IS NOT 'false_alarm') AS active_id FROM cameras),"
        " shown AS (SELECT *, coalesce(active_id, (SELECT id FROM alerts WHERE camera = name"
        "  ORDER BY last_ms DESC LIMIT 1), 0) AS shown_id FROM active)"
        " SELECT json_array(name, status, active_id NOTNULL, shown_id, (SELECT"
        "  coalesce(max(time_ms), 0)" DETECTION_EVIDENCE " AND alert_id = shown_id)) FROM shown",
        NULL);
    g_autoptr(GPtrArray) summaries =
        g_ptr_array_new_with_free_func((GDestroyNotify)camera_summary_free);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name, *status;
        int has_smoke;
        json_int_t alert_id, evidence_time_ms;
        int result = json_unpack(json_array_get(rows, i), "[ssiII]", &name, &status, &has_smoke,
                                 &alert_id, &evidence_time_ms);
        if (!db_require(d, result == 0, ERROR_INTERNAL, "the database holds a malformed camera"))
            break;
        struct camera_summary summary = {g_strdup(name), g_strdup(status), has_smoke, alert_id,
                                         evidence_time_ms};
        g_ptr_array_add(summaries, g_memdup2(&summary, sizeof summary));
    }
    return db_commit(d, error) ? g_steal_pointer(&summaries) : NULL;
}

json_t *store_get_latest_evidence(struct store *store, gint64 alert_id)
{
    g_autoptr(db) d = db_read(store);
    return db_json(d,
                   "SELECT json_set(record, '$.image', hash)" DETECTION_EVIDENCE
                   " AND alert_id = ? ORDER BY time_ms DESC LIMIT 1",
                   WITH(INTEGER(alert_id)));
}
