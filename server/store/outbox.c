#include "store/outbox.h"

#include "base/times.h"
#include "store/handle.h"
#include "store/shared.h"

/* Needs `deliveries AS selected`, `events` and `webhooks`. */
#define DELIVERY_JSON                                                                              \
    "json_array(webhook_id, event_id, url, secret, record ->> 'format', message_id,"               \
    " payload || '', unixepoch(payload ->> 'timestamp') * 1000, first_attempt_ms, attempts,"       \
    " rejections, EXISTS (SELECT 1 FROM deliveries AS later"                                       \
    "  JOIN events AS later_event ON later_event.id = later.event_id"                              \
    "  WHERE (later.webhook_id, later.queue) = (selected.webhook_id, selected.queue)"              \
    "  AND later.event_id > selected.event_id AND later.state = 'pending' AND later.attempts = 0"  \
    "  AND later_event.payload ->> 'type' = 'alert.opened'))"

/* The queue of the delivery whose webhook and event are ?1 and ?2. */
#define PENDING_IN_SAME_QUEUE                                                                      \
    " webhook_id = ?1 AND state = 'pending'"                                                       \
    " AND queue = (SELECT queue FROM deliveries WHERE webhook_id = ?1 AND event_id = ?2)"

void store_set_event_listener(struct store *store, void (*listener)(void *context), void *context)
{
    store->event_listener = listener;
    store->event_listener_context = context;
}

static struct delivery *parse_delivery(json_t *row)
{
    json_int_t webhook_id, event_id, event_time_ms, first_attempt_ms;
    const char *url, *secret, *format, *message_id, *payload;
    int attempt_count, rejection_count, blocks_new_alert;
    if (json_unpack(row, "[IIsssssIIiii]", &webhook_id, &event_id, &url, &secret, &format,
                    &message_id, &payload, &event_time_ms, &first_attempt_ms, &attempt_count,
                    &rejection_count, &blocks_new_alert) != 0)
        return NULL;
    struct delivery delivery = {
        .webhook_id = webhook_id,
        .event_id = event_id,
        .url = g_strdup(url),
        .secret = g_strdup(secret),
        .format = g_strdup(format),
        .message_id = g_strdup(message_id),
        .payload = g_strdup(payload),
        .event_time_ms = event_time_ms,
        .first_attempt_ms = first_attempt_ms,
        .attempt_count = attempt_count,
        .rejection_count = rejection_count,
        .blocks_new_alert = blocks_new_alert,
    };
    return g_memdup2(&delivery, sizeof delivery);
}

void delivery_free(struct delivery *delivery)
{
    if (!delivery)
        return;
    g_free(delivery->url);
    g_free(delivery->secret);
    g_free(delivery->format);
    g_free(delivery->message_id);
    g_free(delivery->payload);
    g_free(delivery);
}

/* The head with the fewest attempts goes first, so that a failing queue delays no other. */
GPtrArray *store_list_due_deliveries(struct store *store, GError **error)
{
    g_autoptr(db) d = db_read(store);
    json_auto_t *rows = db_json_rows(
        d,
        "SELECT " DELIVERY_JSON " FROM webhooks CROSS JOIN deliveries AS selected"
        " ON webhook_id = webhooks.id AND event_id ="
        " (SELECT event_id FROM deliveries WHERE webhook_id = webhooks.id AND event_id IN"
        "   (SELECT min(event_id) FROM deliveries INDEXED BY pending_deliveries"
        "    WHERE webhook_id = webhooks.id AND state = 'pending' GROUP BY queue)"
        "  AND due_ms <= ?1 ORDER BY attempts, event_id LIMIT 1)"
        " JOIN events ON events.id = event_id WHERE enabled AND paused_until_ms <= ?1",
        WITH(INTEGER(time_now())));
    g_autoptr(GPtrArray) due = g_ptr_array_new_with_free_func((GDestroyNotify)delivery_free);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct delivery *delivery = parse_delivery(json_array_get(rows, i));
        g_ptr_array_add(due, delivery);
        db_require(d, delivery, ERROR_INTERNAL, "the database holds a malformed delivery");
    }
    return db_commit(d, error) ? g_steal_pointer(&due) : NULL;
}

struct delivery *store_get_probe_delivery(struct store *store, const struct delivery *head)
{
    g_autoptr(db) d = db_read(store);
    json_auto_t *row = db_json(
        d,
        "SELECT " DELIVERY_JSON " FROM deliveries AS selected"
        " JOIN webhooks ON webhooks.id = webhook_id JOIN events ON events.id = event_id"
        " WHERE webhook_id = ?1 AND event_id = (SELECT event_id FROM deliveries"
        "  WHERE" PENDING_IN_SAME_QUEUE " AND event_id > ?2 ORDER BY attempts, event_id LIMIT 1)",
        WITH(INTEGER(head->webhook_id), INTEGER(head->event_id)));
    return parse_delivery(row);
}

static void record_success(db *d, const struct delivery *delivery, const struct attempt *attempt)
{
    const struct binding *key = WITH(INTEGER(delivery->webhook_id), INTEGER(delivery->event_id));
    db_run(d,
           "UPDATE deliveries SET state = 'failed', error = coalesce(error || '; ', '')"
           " || 'skipped, because the receiver accepted the later event ' || ?2"
           " WHERE" PENDING_IN_SAME_QUEUE " AND event_id < ?2",
           key);
    /* The delays that the following events got as probes no longer apply. */
    db_run(d, "UPDATE deliveries SET due_ms = 0 WHERE" PENDING_IN_SAME_QUEUE " AND due_ms", key);
    if (attempt->reference)
        db_run(d,
               "INSERT OR REPLACE INTO messages SELECT alerts.id, webhooks.id, ?, ?"
               " FROM alerts, webhooks WHERE alerts.id = ? AND webhooks.id = ?",
               WITH(TEXT(attempt->reference), INTEGER(attempt->time_ms), INTEGER(attempt->alert_id),
                    INTEGER(delivery->webhook_id)));
}

bool store_record_attempt(struct store *store, const struct delivery *delivery,
                          const struct attempt *attempt, GError **error)
{
    const char *failure_state = attempt->retry_at_ms ? "pending" : "failed";
    g_autoptr(db) d = db_write(store);
    db_run(d,
           "UPDATE deliveries SET state = ?, error = ?, due_ms = ?, rejections = ?,"
           " attempts = attempts + 1, first_attempt_ms = coalesce(nullif(first_attempt_ms, 0), ?),"
           " last_attempt_at = strftime('%FT%TZ') WHERE webhook_id = ? AND event_id = ?",
           WITH(TEXT(attempt->error ? failure_state : "delivered"), TEXT(attempt->error),
                INTEGER(attempt->retry_at_ms), INTEGER(attempt->rejection_count),
                INTEGER(attempt->time_ms), INTEGER(delivery->webhook_id),
                INTEGER(delivery->event_id)));
    if (!attempt->error)
        record_success(d, delivery, attempt);
    if (attempt->disables_webhook || attempt->pause_until_ms)
        db_run(d, "UPDATE webhooks SET enabled = ?, paused_until_ms = ? WHERE id = ?",
               WITH(INTEGER(!attempt->disables_webhook), INTEGER(attempt->pause_until_ms),
                    INTEGER(delivery->webhook_id)));
    return db_commit(d, error);
}

char *store_find_message(struct store *store, gint64 webhook_id, gint64 alert_id, gint64 since_ms)
{
    g_autoptr(db) d = db_read(store);
    return db_text(d,
                   "SELECT reference FROM messages WHERE webhook_id = ?1 AND posted_ms >= ?3"
                   " AND alert_id IN (SELECT ?2 UNION SELECT alert_id FROM incident_alerts WHERE"
                   "  incident_id = (SELECT incident_id FROM incident_alerts WHERE alert_id = ?2))"
                   " ORDER BY posted_ms DESC LIMIT 1",
                   WITH(INTEGER(webhook_id), INTEGER(alert_id), INTEGER(since_ms)));
}
