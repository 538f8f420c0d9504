#include "store/webhooks.h"

#include "store/shared.h"

enum { DELETE_BATCH_ROWS = 5000 };

#define WEBHOOK_JSON                                                                               \
    "json_set(record, '$.id', id, '$.enabled', json(iif(enabled, 'true', 'false')),"               \
    " '$.created_at', created_at, '$.pending',"                                                    \
    " (SELECT count(*) FROM deliveries WHERE webhook_id = id AND state = 'pending'))"
#define DELIVERIES                                                                                 \
    "SELECT json_object('event_id', id, 'message_id', message_id, 'type', payload ->> 'type',"     \
    " 'state', state, 'attempts', attempts, 'last_attempt_at', last_attempt_at, 'error', error),"  \
    " id FROM deliveries JOIN events ON id = event_id WHERE webhook_id = ?"

static json_t *describe_webhook(db *d, gint64 id)
{
    json_t *webhook =
        db_json(d, "SELECT " WEBHOOK_JSON " FROM webhooks WHERE id = ?", WITH(INTEGER(id)));
    db_require(d, webhook, ERROR_NOT_FOUND, "there is no webhook %" G_GINT64_FORMAT, id);
    return webhook;
}

json_t *store_add_webhook(struct store *store, const char *url, const char *secret,
                          const json_t *record, GError **error)
{
    g_autoptr(db) d = db_write(store);
    gint64 id =
        db_integer(d, "INSERT INTO webhooks (url, secret, record) VALUES (?, ?, ?) RETURNING id",
                   WITH(TEXT(url), TEXT(secret), JSON(record)));
    return db_commit_json(d, describe_webhook(d, id), error);
}

json_t *store_get_webhook(struct store *store, gint64 id, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(d, describe_webhook(d, id), error);
}

record_list *store_list_webhooks(struct store *store, struct page page, GError **error)
{
    g_autoptr(db) d = db_read(store);
    record_list *list =
        db_page(d, PAGED("SELECT " WEBHOOK_JSON ", id FROM webhooks WHERE true", "id"), NULL, page);
    return db_commit_list(d, list, error);
}

/* The past deliveries go first, in short transactions, so that no frame waits for all of them. */
bool store_delete_webhook(struct store *store, gint64 id, GError **error)
{
    for (bool has_more = true; has_more;) {
        g_autoptr(db) d = db_write(store);
        json_decref(describe_webhook(d, id));
        has_more = db_run(d,
                          "DELETE FROM deliveries WHERE webhook_id = ?1 AND event_id IN"
                          " (SELECT event_id FROM deliveries WHERE webhook_id = ?1"
                          "  AND state != 'pending' ORDER BY event_id LIMIT ?2)",
                          WITH(INTEGER(id), INTEGER(DELETE_BATCH_ROWS))) == DELETE_BATCH_ROWS;
        if (!has_more)
            db_run(d, "DELETE FROM webhooks WHERE id = ?", WITH(INTEGER(id)));
        if (!db_commit(d, error))
            return false;
    }
    return true;
}

json_t *store_test_webhook(struct store *store, gint64 id, GError **error)
{
    g_autoptr(db) d = db_write(store);
    db_run(d, "UPDATE webhooks SET enabled = 1 WHERE id = ?", WITH(INTEGER(id)));
    db_run(d, "UPDATE deliveries SET due_ms = 0 WHERE webhook_id = ? AND state = 'pending'",
           WITH(INTEGER(id)));
    json_auto_t *webhook = describe_webhook(d, id);
    gint64 event_id = event_insert(d, "webhook.test", webhook);
    const struct binding *key = WITH(INTEGER(id), INTEGER(event_id));
    db_run(d,
           "INSERT INTO deliveries (webhook_id, event_id, queue) VALUES (?1, ?2, 'event:' || ?2)",
           key);
    return db_commit_json(d, db_json(d, DELIVERIES " AND event_id = ?", key), error);
}

record_list *store_list_deliveries(struct store *store, gint64 webhook_id, struct page page,
                                   GError **error)
{
    g_autoptr(db) d = db_read(store);
    json_decref(describe_webhook(d, webhook_id));
    record_list *list = db_page(d, PAGED(DELIVERIES, "event_id"), WITH(INTEGER(webhook_id)), page);
    return db_commit_list(d, list, error);
}
