/*
 * Delivers stored events to webhooks, at least once, and in order for each camera and webhook.
 * One dispatcher thread finds the due deliveries. Each webhook has at most one attempt in progress,
 * on a pool thread, so a slow receiver delays no other. The outbox's lock is never taken inside a
 * store transaction.
 */
#pragma once

#include "store/store.h"

/*
 * Starts the threads, which run and borrow the arguments until the process exits. Call it before
 * other threads use the store. `public_url` is the base of the links in messages, or NULL for none.
 */
void outbox_start(struct store *store, const char *public_url);
