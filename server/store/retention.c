/* Retention: deletes the oldest records in short transactions, which delay no alert. */
#include "base/log.h"
#include "store/shared.h"

/* Each deletes one batch, and returns its size. */

static gsize trim_checkpoints(db *d)
{
    return (gsize)db_run(
        d,
        "WITH stopped AS (SELECT id, finished_at, octet_length(content) AS bytes FROM checkpoints"
        " JOIN jobs ON id = job_id WHERE state IN ('failed', 'cancelled'))"
        " DELETE FROM checkpoints WHERE job_id = (SELECT id FROM stopped"
        " WHERE (SELECT sum(bytes) FROM stopped) > ? ORDER BY finished_at, id LIMIT 1)",
        WITH(INTEGER(db_get_store(d)->config.keep_checkpoints_mb * MEGABYTE)));
}

/* Closed alerts lose their images before open ones do. */
static gsize trim_evidence(db *d)
{
    const struct binding *max_bytes =
        WITH(INTEGER(db_get_store(d)->config.keep_frames_mb * MEGABYTE));
    /* The sum alone takes a twentieth of the time of the sort below. */
    if (!db_integer(d, "SELECT total(bytes) > ? FROM evidence", max_bytes))
        return 0;
    return files_release(
        d, db_json_rows(
               d,
               "DELETE FROM evidence WHERE (alert_id, time_ms) IN (SELECT alert_id, time_ms FROM"
               " (SELECT alert_id, time_ms, sum(bytes) OVER (ORDER BY state = 'open' DESC,"
               "  alert_id DESC, time_ms) AS total FROM evidence JOIN alerts ON id = alert_id)"
               " WHERE total > ? LIMIT 100) RETURNING json_quote(hash)",
               max_bytes));
}

/* A job keeps its epochs. */
static gsize trim_steps(db *d)
{
    return (gsize)db_run(
        d,
        "DELETE FROM metrics WHERE (job_id, series, step) IN (SELECT job_id, series, step FROM "
        "metrics"
        " WHERE series = 'steps' ORDER BY job_id DESC, step DESC LIMIT 5000 OFFSET ?)",
        WITH(INTEGER(db_get_store(d)->config.keep_records)));
}

static gsize trim_events(db *d)
{
    return (gsize)db_run(
        d,
        "DELETE FROM events WHERE id IN (SELECT id FROM events"
        " WHERE id <= (SELECT max(id) FROM events) - ? AND NOT EXISTS (SELECT 1 FROM deliveries"
        " JOIN webhooks ON webhooks.id = webhook_id AND enabled"
        " WHERE event_id = events.id AND state = 'pending') LIMIT 1000)",
        WITH(INTEGER(db_get_store(d)->config.keep_records)));
}

#define OLD_ALERTS                                                                                 \
    "(SELECT id FROM alerts WHERE id <= (SELECT max(id) FROM alerts) - ? AND +state = 'closed'"    \
    " ORDER BY id LIMIT 20)"

static gsize trim_alerts(db *d)
{
    const struct binding *keep_count = WITH(INTEGER(db_get_store(d)->config.keep_records));
    files_release(d, db_json_rows(d,
                                  "DELETE FROM evidence WHERE alert_id IN " OLD_ALERTS
                                  " RETURNING json_quote(hash)",
                                  keep_count));
    return (gsize)db_run(d, "DELETE FROM alerts WHERE id IN " OLD_ALERTS, keep_count);
}

void store_apply_retention(struct store *store)
{
    gsize (*const trim_functions[])(db *d) = {trim_checkpoints, trim_evidence, trim_steps,
                                              trim_events, trim_alerts};
    for (gsize i = 0; i < G_N_ELEMENTS(trim_functions);) {
        g_autoptr(db) d = db_write(store);
        g_autoptr(GError) error = NULL;
        i += trim_functions[i](d) == 0;
        if (!db_commit(d, &error)) {
            log_error("could not delete old records: %s", error->message);
            return;
        }
    }
}
