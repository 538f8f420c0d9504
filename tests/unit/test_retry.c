/* The outbox's retry policy, over simulated days. */
#include "events/retry.h"
#include "unit.h"

enum { SECOND = 1000, MINUTE = 60 * SECOND, DAY = 24 * 60 * MINUTE, START = DAY };

struct outcome {
    gint64 elapsed_ms, longest_delay_ms;
    gint64 first_probe_ms; /* since the start; 0 if there was none */
};

/* Fails each attempt with `result` until the policy gives up. */
static struct outcome simulate_failures(sink_result result, bool blocks_new_alert)
{
    struct delivery delivery = {.event_time_ms = START, .blocks_new_alert = blocks_new_alert};
    struct outcome outcome = {0};
    result.error = "failed";
    for (gint64 now = START;;) {
        struct attempt attempt = retry_evaluate_attempt(&delivery, &result, now);
        outcome.elapsed_ms = now - START;
        if (retry_should_probe(&attempt) && !outcome.first_probe_ms)
            outcome.first_probe_ms = now - START;
        if (!attempt.retry_at_ms)
            return outcome;
        assert_true(attempt.retry_at_ms > now);
        outcome.longest_delay_ms = MAX(outcome.longest_delay_ms, attempt.retry_at_ms - now);
        delivery.first_attempt_ms = START;
        delivery.attempt_count++;
        delivery.rejection_count = attempt.rejection_count;
        now = attempt.retry_at_ms;
    }
}

TEST(an_outage_or_a_rate_limit_never_skips_an_event)
{
    const sink_result results[] = {
        {.details = {.was_sent = false}},
        {.status = 429, .details = {.was_sent = true}},
        {.status = 503, .details = {.was_sent = true, .retry_after_seconds = 300}},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(results); i++) {
        struct outcome outcome = simulate_failures(results[i], true);
        assert_int_equal(outcome.first_probe_ms, 0);
        assert_int_equal(outcome.longest_delay_ms, 5 * MINUTE);
        assert_true(outcome.elapsed_ms > 3 * DAY && outcome.elapsed_ms <= 3 * DAY + 5 * MINUTE);
    }
}

TEST(a_waiting_alert_brings_the_probe_forward)
{
    sink_result rejection = {.status = 500, .details = {.was_sent = true}};
    assert_int_equal(simulate_failures(rejection, false).first_probe_ms, 64 * SECOND);
    assert_int_equal(simulate_failures(rejection, true).first_probe_ms, 7 * SECOND);
}

TEST(retry_after_is_limited_to_an_hour)
{
    sink_result result = {.status = 429, .details = {true, 1e300}};
    assert_int_equal(simulate_failures(result, false).longest_delay_ms, 60 * MINUTE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outage_or_a_rate_limit_never_skips_an_event),
        cmocka_unit_test(a_waiting_alert_brings_the_probe_forward),
        cmocka_unit_test(retry_after_is_limited_to_an_hour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
