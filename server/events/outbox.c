#include "events/outbox.h"

#include "base/times.h"
#include "events/chat.h"
#include "events/retry.h"

struct outbox {
    struct store *store;
    const char *public_url;
    GThreadPool *attempt_pool;
    GMutex lock;
    GCond notified;
    GHashTable *busy_webhooks; /* the ids of those with an attempt in progress; under `lock` */
};

/* Sends `delivery` once and records the result. Returns whether a probe should follow. */
static bool attempt_delivery(struct outbox *outbox, const struct delivery *delivery)
{
    const struct sink *sink = sink_find(delivery->format);
    gint64 alert_id = 0;
    g_auto(sink_result) result =
        sink->takes_messages ? chat_deliver(outbox->store, delivery, outbox->public_url, &alert_id)
                             : sink->send((struct sink_input){.delivery = delivery});
    struct attempt attempt = retry_evaluate_attempt(delivery, &result, time_now());
    attempt.alert_id = alert_id;
    attempt.reference = result.reference;
    /* If the result were dropped, a full disk would have the event sent again and again. */
    while (!store_record_attempt(outbox->store, delivery, &attempt, NULL))
        g_usleep(G_USEC_PER_SEC);
    return retry_should_probe(&attempt);
}

/* A pool task, which takes over `task`, the delivery at the head of a queue. */
static void run_delivery(void *task, void *context)
{
    struct outbox *outbox = context;
    struct delivery *head = task;
    if (attempt_delivery(outbox, head)) {
        struct delivery *probe = store_get_probe_delivery(outbox->store, head);
        if (probe)
            attempt_delivery(outbox, probe);
        delivery_free(probe);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    g_hash_table_remove(outbox->busy_webhooks, GSIZE_TO_POINTER(head->webhook_id));
    g_cond_signal(&outbox->notified);
    delivery_free(head);
}

static void *run_dispatcher(void *context)
{
    struct outbox *outbox = context;
    /* Held across the query, so that no attempt ends between it and the check of busy_webhooks. */
    g_mutex_lock(&outbox->lock);
    for (;;) {
        g_autoptr(GPtrArray) due = store_list_due_deliveries(outbox->store, NULL);
        for (guint i = 0; due && i < due->len; i++) {
            struct delivery *delivery = due->pdata[i];
            if (g_hash_table_add(outbox->busy_webhooks, GSIZE_TO_POINTER(delivery->webhook_id)))
                g_thread_pool_push(outbox->attempt_pool, g_steal_pointer(&due->pdata[i]), NULL);
        }
        g_cond_wait_until(&outbox->notified, &outbox->lock,
                          g_get_monotonic_time() + G_USEC_PER_SEC);
    }
    return NULL;
}

static void wake_dispatcher(void *context)
{
    struct outbox *outbox = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    g_cond_signal(&outbox->notified);
}

void outbox_start(struct store *store, const char *public_url)
{
    struct outbox *outbox = g_new0(struct outbox, 1);
    outbox->store = store;
    outbox->public_url = public_url;
    outbox->attempt_pool = g_thread_pool_new(run_delivery, outbox, -1, FALSE, NULL);
    outbox->busy_webhooks = g_hash_table_new(NULL, NULL);
    g_mutex_init(&outbox->lock);
    g_cond_init(&outbox->notified);
    store_set_event_listener(store, wake_dispatcher, outbox);
    g_thread_unref(g_thread_new("outbox", run_dispatcher, outbox));
}
