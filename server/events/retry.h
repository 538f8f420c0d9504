/*
 * The outbox's retry policy. The functions are pure; any thread may call them.
 *
 * A webhook's events wait in one queue for each camera, and only a queue's head is sent. A head
 * that the receiver keeps rejecting is either undeliverable or the victim of an outage. To tell
 * which, a later event is sent as a probe directly after a rejection. If the receiver accepts the
 * probe, the events before it are marked failed, so none arrives out of order.
 */
#pragma once

#include "events/sinks/sink.h"

/* What to record for an attempt at `delivery` that ended with `result` at `now_ms`. */
struct attempt retry_evaluate_attempt(const struct delivery *delivery, const sink_result *result,
                                      gint64 now_ms);

bool retry_should_probe(const struct attempt *attempt);
