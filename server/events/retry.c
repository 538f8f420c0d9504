#include "events/retry.h"

enum {
    MIN_DELAY_MS = 1000,
    MAX_DELAY_MS = 5 * 60 * 1000,
    MAX_RETRY_AFTER_SECONDS = 3600,
    MAX_EVENT_AGE_MS = 3 * 24 * 3600 * 1000,
    /* Before an event may expire, and in a row before it is suspected to be undeliverable. */
    MIN_FAILURE_COUNT = 8,
    STATUS_GONE = 410,
    STATUS_TOO_MANY_REQUESTS = 429,
};

struct attempt retry_evaluate_attempt(const struct delivery *delivery, const sink_result *result,
                                      gint64 now_ms)
{
    struct attempt attempt = {.error = result->error, .time_ms = now_ms};
    if (!result->error)
        return attempt;

    double retry_after = MIN(result->details.retry_after_seconds, MAX_RETRY_AFTER_SECONDS);
    if (retry_after > 0)
        attempt.pause_until_ms = now_ms + (gint64)(retry_after * 1000);
    /* A failed connection or a rate limit says nothing about this event. */
    bool is_rejection = result->details.was_sent && !attempt.pause_until_ms &&
                        result->status != STATUS_TOO_MANY_REQUESTS;
    attempt.rejection_count = is_rejection ? delivery->rejection_count + 1 : 0;
    attempt.disables_webhook = result->status == STATUS_GONE;
    bool is_expired = now_ms - delivery->event_time_ms > MAX_EVENT_AGE_MS &&
                      delivery->attempt_count + 1 >= MIN_FAILURE_COUNT;
    if (attempt.disables_webhook || is_expired)
        return attempt;

    /* Waiting for as long as the delivery has been failing doubles the delay each time. */
    gint64 failing_ms = delivery->first_attempt_ms ? now_ms - delivery->first_attempt_ms : 0;
    bool is_urgent = is_rejection && delivery->blocks_new_alert;
    gint64 delay_ms = is_urgent ? MIN_DELAY_MS : CLAMP(failing_ms, MIN_DELAY_MS, MAX_DELAY_MS);
    attempt.retry_at_ms = attempt.pause_until_ms ? attempt.pause_until_ms : now_ms + delay_ms;
    return attempt;
}

bool retry_should_probe(const struct attempt *attempt)
{
    return attempt->retry_at_ms && attempt->rejection_count >= MIN_FAILURE_COUNT;
}
