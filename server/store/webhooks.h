/*
 * The event log, webhooks and their deliveries, as the API's JSON, which the caller owns. Any
 * thread may call these functions.
 */
#pragma once

#include "store/store.h"

record_list *store_list_events(struct store *store, struct page page, GError **error);

/* `record` has the fields that responses show; `url` and `secret` are never shown. */
json_t *store_add_webhook(struct store *store, const char *url, const char *secret,
                          const json_t *record, GError **error);
json_t *store_get_webhook(struct store *store, gint64 id, GError **error);
record_list *store_list_webhooks(struct store *store, struct page page, GError **error);
bool store_delete_webhook(struct store *store, gint64 id, GError **error);
/* Enables the webhook, ends its backoff, and queues a test event. Returns that delivery. */
json_t *store_test_webhook(struct store *store, gint64 id, GError **error);
record_list *store_list_deliveries(struct store *store, gint64 webhook_id, struct page page,
                                   GError **error);
