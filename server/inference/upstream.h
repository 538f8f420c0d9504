/*
 * A replica's source of models. It caches what each reference resolved to when the upstream server
 * last responded, with that version's file, so that the replica keeps serving during an outage.
 * It lives as long as the process. Any thread may use its model source.
 */
#pragma once

#include "inference/model_cache.h"

/* Requests go through net/server_client.h, which must be initialized. */
struct upstream *upstream_new(void);

/* Only the first use of a reference waits for the upstream server. */
struct model_source upstream_get_model_source(struct upstream *upstream);

/* Starts the thread that polls for promotions, deletions and changes of default. */
void upstream_start_polling(struct upstream *upstream);
