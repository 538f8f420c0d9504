/*
 * Delivers an event to a chat sink. An alert, or an incident with all of its alerts, is one
 * message, which later events replace. The outbox's delivery threads call this.
 */
#pragma once

#include "events/sinks/sink.h"

/*
 * If it posted a new message about an alert, the result has the message's `reference`, and
 * *alert_id is that alert. `public_url` may be NULL. The caller clears the result.
 */
sink_result chat_deliver(struct store *store, const struct delivery *delivery,
                         const char *public_url, gint64 *alert_id);
