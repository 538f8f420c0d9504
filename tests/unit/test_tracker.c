/* Properties of the tracker, on seeded sequences of observations. */
#include "cameras/tracker.h"

#include "unit.h"

enum { FRAME_COUNT = 14, FIRE_COUNT = 3, MINUTE = 60000 };

static camera_config *create_default_config(void)
{
    json_auto_t *json = json_object();
    return camera_config_parse(json, NULL);
}

/* Each fire stays in its own third of the frame, and grows from its start minute. */
static frame_record *create_record(int minute, const int start_minutes[FIRE_COUNT])
{
    frame_record *record = frame_record_new((gint64)minute * MINUTE);
    for (int fire = 0; fire < FIRE_COUNT; fire++) {
        float age = (float)(minute - start_minutes[fire]), x = 100 + 300 * (float)fire;
        struct observation observation = {.time = record->time,
                                          .model = "m:1",
                                          .label = "smoke",
                                          .width = 900,
                                          .height = 600,
                                          .score = 0.5F,
                                          .box = {x, 400 - 20 * age, x + 20 + 8 * age, 420}};
        if (age >= 0)
            g_array_append_val(record->observations, observation);
    }
    return record;
}

TEST(each_persistent_fire_is_one_alert_in_any_arrival_order)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(camera_config) config = create_default_config();
    for (int trial = 0; trial < 200; trial++) {
        int start_minutes[FIRE_COUNT], order[FRAME_COUNT] = {0}, expected = 0, opened_count = 0;
        for (int fire = 0; fire < FIRE_COUNT; fire++) {
            start_minutes[fire] = g_rand_int_range(random, 0, FRAME_COUNT + 3);
            expected += start_minutes[fire] <= FRAME_COUNT - config->confirm_frames;
        }
        for (int i = 0; i < FRAME_COUNT; i++) {
            int other = g_rand_int_range(random, 0, i + 1);
            order[i] = order[other];
            order[other] = i;
        }
        g_autoptr(tracker) t = tracker_new();
        for (int i = 0; i < FRAME_COUNT; i++) {
            g_autoptr(GArray) changes =
                tracker_add_frame(t, config, create_record(order[i], start_minutes));
            for (guint c = 0; c < changes->len; c++)
                opened_count += g_array_index(changes, struct alert_change, c).kind == ALERT_OPENED;
        }
        assert_int_equal(opened_count, expected);
        assert_int_equal(t->alerts->len, expected);
    }
}

TEST(an_alert_needs_one_observation_that_reaches_the_peak_score)
{
    g_autoptr(camera_config) config = create_default_config();
    g_autoptr(tracker) t = tracker_new();
    for (int minute = 0; minute < FRAME_COUNT; minute++) {
        assert_int_equal(t->alerts->len, 0);
        frame_record *record = create_record(minute, (int[]){0, FRAME_COUNT, FRAME_COUNT});
        record->min_peak_score = minute == FRAME_COUNT - 1 ? 0.5F : 0.6F;
        g_array_unref(tracker_add_frame(t, config, record));
    }
    assert_int_equal(t->alerts->len, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_persistent_fire_is_one_alert_in_any_arrival_order),
        cmocka_unit_test(an_alert_needs_one_observation_that_reaches_the_peak_score),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
