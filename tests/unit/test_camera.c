/* The frame pipeline, one scenario at a time. test_invariants.c combines them at random. */
#include "simulation.h"
#include "unit.h"

static const gint64 SECOND = 1000, MINUTE = 60 * 1000, HOUR = 3600 * 1000;
static const gint64 START_TIME = 1786719600000;
static const struct box LEFT = {20, 60, 50, 90}, RIGHT = {130, 70, 160, 100}, NO_PLUME = {0};

typedef struct fixture {
    camera *camera;
    struct scripted_detector detector;
    gint64 time, interval; /* of the next frame, and from one to the next */
    const char *view_name;
    guint32 noise;
    int opened_count, closed_count, event_count;
} fixture;

static void clear_fixture(fixture *f)
{
    camera_free(f->camera);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fixture, clear_fixture)

static fixture create_fixture(const char *config_text, gint64 interval)
{
    g_autoptr(camera_config) config = parse_config(config_text);
    return (fixture){.camera = camera_new(config),
                     .detector = create_scripted_detector(),
                     .time = START_TIME,
                     .interval = interval};
}

/* A shot without a noise seed gets a new one. The frames are uploaded long after their capture. */
static void send_shot(fixture *f, struct shot shot, struct box plume)
{
    f->noise++;
    shot.noise = shot.noise ? shot.noise : f->noise;
    shot.plumes[0] = plume;
    shot.plume_count = box_area(plume) > 0;
    struct frame frame = {
        .view = f->view_name, .time = f->time, .received_at = START_TIME + 1000 * HOUR + f->noise};
    g_autoptr(frame_result) result = process_shot(f->camera, f->detector, &shot, frame);
    f->time += f->interval;
    f->event_count += result->status_event != NULL;
    for (guint i = 0; result->record && i < result->alert_changes->len; i++) {
        struct alert_change change = g_array_index(result->alert_changes, struct alert_change, i);
        f->opened_count += change.kind == ALERT_OPENED;
        f->closed_count += change.kind == ALERT_CLOSED;
    }
}

static void send_shots(fixture *f, int count, struct shot shot, struct box plume)
{
    for (int i = 0; i < count; i++)
        send_shot(f, shot, plume);
}

static void send_frames(fixture *f, int count, struct box plume)
{
    send_shots(f, count, (struct shot){0}, plume);
}

static struct alert *get_alert(const fixture *f, guint index)
{
    assert_true(index < f->camera->tracker->alerts->len);
    return f->camera->tracker->alerts->pdata[index];
}

TEST(each_view_of_a_tour_has_its_own_alerts_zones_and_azimuth)
{
    static const char *const names[] = {"auto-1", "auto-2", "auto-3"};
    for (int is_named = 0; is_named < 2; is_named++) {
        g_auto(fixture) f = create_fixture(
            "{\"azimuth\": 10, \"field_of_view\": 60, \"views\": [{\"name\": \"auto-2\", "
            "\"azimuth\": 200}, {\"name\": \"auto-3\", \"ignore_zones\": "
            "[{\"x_min\": 0, \"y_min\": 0, \"x_max\": 1, \"y_max\": 1}]}]}",
            MINUTE);
        const struct box center = {86, 60, 106, 90};
        for (guint32 i = 0; i < 12; i++) {
            f.view_name = is_named ? names[i % 3] : NULL;
            send_shot(&f, (struct shot){.landscape = i % 3}, center);
            assert_int_equal(f.opened_count, (i >= 6) + (i >= 7));
        }
        assert_int_equal(camera_count_stable_views(f.camera), 3);
        assert_false(f.camera->health.is_moving);
        assert_true(isnan(get_alert(&f, 0)->bearing));
        assert_float_equal(get_alert(&f, 1)->bearing, 200, 0.01);

        /* An hour of another view says nothing about these fires. */
        f.view_name = is_named ? names[2] : NULL;
        send_shots(&f, 60, (struct shot){.landscape = 2}, NO_PLUME);
        assert_int_equal(f.closed_count, 0);
    }
}

TEST(a_moving_camera_raises_one_alert_without_a_bearing)
{
    g_auto(fixture) f = create_fixture("{\"azimuth\": 10, \"field_of_view\": 60}", 2 * SECOND);
    for (int i = 0; i < 12; i++) {
        float x = (float)(i * 67 % 170);
        send_shot(&f, (struct shot){.pan = 40 * i},
                  i < 4 ? NO_PLUME : (struct box){x, 70, x + 9, 80});
        assert_int_equal(f.opened_count, i >= 6);
    }
    assert_true(f.camera->health.is_moving);
    assert_int_equal(f.camera->health.status, CAMERA_OK);
    assert_true(isnan(get_alert(&f, 0)->bearing));
}

TEST(a_slow_pan_still_confirms_a_small_plume)
{
    g_auto(fixture) f = create_fixture("{}", MINUTE);
    for (int i = 0; i < 12; i++) {
        float x = 150 - 4 * (float)i;
        send_shot(&f, (struct shot){.pan = 4 * i},
                  i < 5 ? NO_PLUME : (struct box){x, 70, x + 3, 76});
        assert_int_equal(f.opened_count, i >= 7);
    }
}

TEST(at_five_frames_a_second_confirmation_takes_seconds)
{
    g_auto(fixture) f = create_fixture("{}", 200);
    for (int i = 0; i < 4; i++) {
        send_frames(&f, 7, LEFT);
        send_frames(&f, 25, NO_PLUME);
    }
    assert_int_equal(f.opened_count, 0);
    send_frames(&f, 15, LEFT);
    assert_int_equal(f.opened_count, 1);
}

TEST(at_a_frame_in_ten_minutes_misses_and_a_lost_frame_keep_one_alert)
{
    g_auto(fixture) f = create_fixture("{}", 10 * MINUTE);
    send_frames(&f, 3, LEFT);
    assert_int_equal(f.opened_count, 1);
    send_frames(&f, 1, NO_PLUME);
    send_frames(&f, 1, LEFT);
    f.time += f.interval;
    send_frames(&f, 1, LEFT);
    send_frames(&f, 2, NO_PLUME);
    assert_int_equal(f.closed_count, 0);
    send_frames(&f, 1, NO_PLUME);
    assert_int_equal(get_alert(&f, 0)->close_reason, CLOSE_QUIET);
    assert_int_equal(f.opened_count, 1);
}

TEST(a_gap_ends_an_alert_and_splits_a_confirmation_window)
{
    g_auto(fixture) f = create_fixture("{}", MINUTE);
    for (guint outage = 0; outage < 3; outage++) {
        send_frames(&f, 3, LEFT);
        assert_int_equal(f.opened_count, outage + 1);
        assert_true(!outage || get_alert(&f, outage - 1)->close_reason == CLOSE_GAP);
        f.time += 72 * HOUR;
    }
    send_frames(&f, 9, NO_PLUME);
    send_frames(&f, 2, RIGHT);
    f.time += 72 * HOUR;
    send_frames(&f, 1, RIGHT);
    assert_int_equal(f.opened_count, 3);
}

TEST(dark_blank_and_stuck_frames_have_a_status_and_close_no_alert)
{
    const struct {
        struct shot shot;
        enum camera_status status;
    } cases[] = {{{.lighting = LIGHTING_NIGHT}, CAMERA_NIGHT},
                 {{.lighting = LIGHTING_FOG}, CAMERA_BLANK},
                 {{.noise = 999}, CAMERA_FROZEN}};
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_auto(fixture) f = create_fixture("{}", MINUTE);
        send_frames(&f, 3, LEFT);
        f.interval = 5 * MINUTE;
        struct shot shot = cases[i / 2].shot;
        for (int clock = 1; clock <= 20; clock++) {
            shot.clock = i % 2 ? clock : 0;
            send_shot(&f, shot, NO_PLUME);
        }
        assert_int_equal(f.camera->health.status, cases[i / 2].status);
        assert_int_equal(f.event_count, 1);
        assert_int_equal(f.closed_count, 0);
        send_frames(&f, 1, NO_PLUME);
        assert_int_equal(f.camera->health.status, CAMERA_OK);
        assert_int_equal(get_alert(&f, 0)->close_reason, CLOSE_GAP);
    }
}

TEST(a_stuck_image_opens_no_alert_but_flames_at_night_do)
{
    g_auto(fixture) f = create_fixture("{}", MINUTE);
    for (int clock = 1; clock <= 10; clock++)
        send_shot(&f, (struct shot){.noise = 999, .clock = clock}, LEFT);
    assert_int_equal(f.opened_count, 0);
    send_shots(&f, 5, (struct shot){.lighting = LIGHTING_NIGHT}, NO_PLUME);
    send_shots(&f, 3, (struct shot){.lighting = LIGHTING_NIGHT}, RIGHT);
    assert_int_equal(f.camera->health.status, CAMERA_NIGHT);
    assert_int_equal(f.opened_count, 1);
}

TEST(an_intermittent_fault_does_not_make_the_status_flap)
{
    g_auto(fixture) f = create_fixture("{}", MINUTE);
    for (int i = 0; i < 20; i++) {
        send_frames(&f, 1, NO_PLUME);
        send_shots(&f, 4, (struct shot){.lighting = LIGHTING_FOG}, NO_PLUME);
    }
    assert_int_equal(f.event_count, 3);
    send_frames(&f, 3, NO_PLUME);
    assert_int_equal(f.camera->health.status, CAMERA_OK);
}

TEST(a_slow_camera_is_not_reported_silent_between_its_frames)
{
    g_autoptr(camera_config) config = parse_config("{}");
    struct camera_health health = {0};
    int silence_count = 0;
    gint64 now = START_TIME;
    for (int i = 0; i < 20; i++, now += 10 * MINUTE) {
        health_record_frame(&health, config, (struct frame_health){CAMERA_OK, now, now, false});
        silence_count += health_check_silence(&health, config, 0, now + 10 * MINUTE) != NULL;
    }
    assert_int_equal(silence_count, 2);
    assert_string_equal(health_check_silence(&health, config, 0, now + 20 * MINUTE),
                        "camera.silent");
    health_clear(&health);
}

TEST(a_dismissed_alert_silences_only_what_resembles_it)
{
    const struct box inside = {30, 75, 40, 88}, larger = {10, 40, 70, 90};
    for (int change = 0; change < 3; change++) {
        g_auto(fixture) f = create_fixture("{}", MINUTE);
        send_frames(&f, 3, LEFT);
        get_alert(&f, 0)->is_dismissed = true;
        send_frames(&f, 30, box_translate(LEFT, 2, 1));
        assert_int_equal(f.opened_count + f.closed_count, 1);
        f.detector.score = change == 2 ? 0.9F : f.detector.score;
        send_frames(&f, 3, (struct box[]){inside, larger, LEFT}[change]);
        assert_int_equal(f.opened_count, 2);
    }
}

TEST(a_low_score_alerts_if_the_image_score_is_high_or_the_camera_sets_the_threshold)
{
    for (int i = 0; i < 3; i++) {
        g_auto(fixture) f = create_fixture(i == 2 ? "{\"min_score\": 0.3}" : "{}", MINUTE);
        f.detector.score = 0.35F;
        f.detector.image_score = i == 1 ? 0.99F : 0.6F;
        send_frames(&f, 20, LEFT);
        assert_int_equal(f.opened_count, i > 0);
    }
}

TEST(a_stuck_clock_is_tracked_and_a_duplicate_changes_nothing)
{
    g_auto(fixture) f = create_fixture("{}", 0);
    send_shots(&f, 6, (struct shot){.noise = 999}, LEFT);
    assert_int_equal(f.camera->frame_count, 1);
    assert_int_equal(f.event_count + f.opened_count, 0);
    send_frames(&f, 2, LEFT);
    assert_int_equal(f.opened_count, 1);
}

TEST(a_clock_that_is_set_back_into_an_earlier_alert_raises_a_new_one)
{
    for (gint64 offset = 0; offset < MINUTE; offset += 30 * SECOND) {
        g_auto(fixture) f = create_fixture("{}", MINUTE);
        send_frames(&f, 40, LEFT);
        send_frames(&f, 20, NO_PLUME);
        f.time -= HOUR - offset;
        send_frames(&f, 5, NO_PLUME);
        send_frames(&f, 3, LEFT);
        assert_int_equal(f.opened_count, 2);
    }
}

TEST(bearing_follows_the_projection)
{
    g_autoptr(camera_config) pinhole = parse_config("{\"azimuth\": 350, \"field_of_view\": 90}");
    g_autoptr(camera_config) panorama =
        parse_config("{\"azimuth\": 350, \"field_of_view\": 90, \"projection\": \"panorama\"}");
    g_autoptr(camera_config) full_circle = parse_config("{\"azimuth\": 0, \"field_of_view\": 360}");
    assert_float_equal(camera_config_compute_bearing(pinhole, "a", false, 0.75), 16.6, 0.01);
    assert_float_equal(camera_config_compute_bearing(panorama, "a", false, 0.75), 12.5, 0.01);
    assert_float_equal(camera_config_compute_bearing(full_circle, "a", false, 0.25), 270, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_view_of_a_tour_has_its_own_alerts_zones_and_azimuth),
        cmocka_unit_test(a_moving_camera_raises_one_alert_without_a_bearing),
        cmocka_unit_test(a_slow_pan_still_confirms_a_small_plume),
        cmocka_unit_test(at_five_frames_a_second_confirmation_takes_seconds),
        cmocka_unit_test(at_a_frame_in_ten_minutes_misses_and_a_lost_frame_keep_one_alert),
        cmocka_unit_test(a_gap_ends_an_alert_and_splits_a_confirmation_window),
        cmocka_unit_test(dark_blank_and_stuck_frames_have_a_status_and_close_no_alert),
        cmocka_unit_test(a_stuck_image_opens_no_alert_but_flames_at_night_do),
        cmocka_unit_test(an_intermittent_fault_does_not_make_the_status_flap),
        cmocka_unit_test(a_slow_camera_is_not_reported_silent_between_its_frames),
        cmocka_unit_test(a_dismissed_alert_silences_only_what_resembles_it),
        cmocka_unit_test(
            a_low_score_alerts_if_the_image_score_is_high_or_the_camera_sets_the_threshold),
        cmocka_unit_test(a_stuck_clock_is_tracked_and_a_duplicate_changes_nothing),
        cmocka_unit_test(a_clock_that_is_set_back_into_an_earlier_alert_raises_a_new_one),
        cmocka_unit_test(bearing_follows_the_projection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
