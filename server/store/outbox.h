/*
 * The pending deliveries, as the outbox's threads read and update them, and the chat messages that
 * they posted. Times are in milliseconds since 1970. Any thread may call these functions.
 */
#pragma once

#include "store/store.h"

/*
 * Has `listener` called after each transaction that adds an event, on that transaction's thread.
 * Set it before other threads use the store.
 */
void store_set_event_listener(struct store *store, void (*listener)(void *context), void *context);

/* One event for one webhook. It owns its strings. */
struct delivery {
    gint64 webhook_id, event_id;
    char *url, *secret, *format; /* the webhook's */
    char *message_id, *payload;  /* the event's; the same in each attempt */
    gint64 event_time_ms;
    gint64 first_attempt_ms; /* 0 if there was none */
    int attempt_count, rejection_count;
    bool blocks_new_alert; /* an alert.opened that was never attempted is queued behind it */
};

void delivery_free(struct delivery *delivery);

/* For each webhook that is not paused, one due delivery at the head of a queue. NULL on error. */
GPtrArray *store_list_due_deliveries(struct store *store, GError **error);

/* The delivery with the fewest attempts among those queued behind `head`; or NULL. */
struct delivery *store_get_probe_delivery(struct store *store, const struct delivery *head);

struct attempt {
    gint64 time_ms;
    const char *error;     /* NULL if it was delivered */
    gint64 retry_at_ms;    /* with an error, 0 marks the delivery failed */
    gint64 pause_until_ms; /* for the whole webhook; 0 for no pause */
    int rejection_count;
    bool disables_webhook;
    /* If the attempt posted a chat message for an alert, the reference that replaces it. */
    gint64 alert_id;
    const char *reference;
};

/* A success also marks failed the deliveries that were still pending before it in its queue. */
bool store_record_attempt(struct store *store, const struct delivery *delivery,
                          const struct attempt *attempt, GError **error);

/*
 * The reference of the webhook's latest message about the alert or its incident, if it was posted
 * at or after `since_ms`; else NULL. The caller owns it.
 */
char *store_find_message(struct store *store, gint64 webhook_id, gint64 alert_id, gint64 since_ms);
