#include "vision/background/background.h"

#include "unit.h"

enum { WIDTH = 320, HEIGHT = 240, MINUTE = 60000, PATCH_X = 160, PATCH_Y = 120, PATCH_RADIUS = 12 };

/* A smooth texture that can be drawn at any shift, with a bright patch at the center. */
struct shot {
    guint32 scene;
    float shift_x, shift_y, gain, patch_level;
};

static image *draw_shot(struct shot shot, GRand *noise)
{
    enum { WAVE_COUNT = 10 };
    g_autoptr(GRand) random = g_rand_new_with_seed(shot.scene);
    g_autofree float *waves = random_floats(random, (gsize)3 * WAVE_COUNT, -0.35, 0.35);
    image *frame = image_new(WIDTH, HEIGHT);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            float u = (float)x - shot.shift_x, v = (float)y - shot.shift_y, level = 110;
            for (gsize i = 0; i < WAVE_COUNT; i++)
                level += 8 * sinf(waves[3 * i] * u + waves[3 * i + 1] * v + 20 * waves[3 * i + 2]);
            if (hypotf(u - PATCH_X, v - PATCH_Y) < PATCH_RADIUS)
                level += shot.patch_level;
            level = level * shot.gain + (float)g_rand_double_range(noise, -2, 2);
            memset(frame->pixels + 3 * ((gsize)y * WIDTH + x), (int)CLAMP(level, 0, 255), 3);
        }
    return frame;
}

static background_difference *compare_shot(const background *reference, struct shot shot)
{
    g_autoptr(GRand) noise = g_rand_new_with_seed((guint32)reference->update_count);
    g_autoptr(image) frame = draw_shot(shot, noise);
    return background_compare(reference, frame);
}

static void feed_shots(background *reference, struct shot shot, int count, const GArray *tracked)
{
    for (int i = 0; i < count; i++) {
        g_autoptr(background_difference) difference = compare_shot(reference, shot);
        assert_non_null(difference);
        background_update(reference, difference, reference->time + MINUTE, tracked);
    }
}

static background *create_background(guint32 scene, int update_count)
{
    background *reference = background_new(WIDTH, HEIGHT);
    feed_shots(reference, (struct shot){scene, .gain = 1}, update_count, NULL);
    return reference;
}

static float get_patch_difference(const background *reference, struct shot shot)
{
    g_autoptr(background_difference) difference = compare_shot(reference, shot);
    gsize center =
        (gsize)PATCH_Y / BACKGROUND_STRIDE * reference->width + PATCH_X / BACKGROUND_STRIDE;
    return difference->difference[3 * center];
}

TEST(shake_and_exposure_are_removed_and_a_patch_remains)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint32 scene = 0; scene < 8; scene++) {
        g_autoptr(background) reference = create_background(scene, 3);
        g_autofree float *shift = random_floats(random, 2, -14, 14);
        float gain = (float)g_rand_double_range(random, 0.7, 1.3);
        struct shot shot = {scene, shift[0], shift[1], gain, 20};
        g_autoptr(background_difference) difference = compare_shot(reference, shot);
        assert_non_null(difference);
        assert_float_equal(difference->alignment.shift_x, shift[0] / BACKGROUND_STRIDE, 0.1);
        assert_float_equal(difference->alignment.shift_y, shift[1] / BACKGROUND_STRIDE, 0.1);
        assert_float_equal(get_patch_difference(reference, shot), 20 * gain, 5);
        shot.patch_level = 0;
        assert_float_equal(get_patch_difference(reference, shot), 0, 3);
    }
}

TEST(another_scene_is_not_compared)
{
    for (guint32 scene = 0; scene < 8; scene++) {
        g_autoptr(background) reference = create_background(scene, 3);
        assert_null(compare_shot(reference, (struct shot){scene + 100, .gain = 1}));
    }
}

TEST(a_tracked_change_is_not_absorbed)
{
    struct shot shot = {1, .gain = 1, .patch_level = 30};
    g_autoptr(GArray) tracked = g_array_new(FALSE, FALSE, sizeof(struct box));
    g_array_append_vals(tracked, &(struct box){0.45F, 0.45F, 0.55F, 0.55F}, 1);
    g_autoptr(background) absorbing = create_background(1, 12);
    g_autoptr(background) tracking = background_copy(absorbing);
    feed_shots(absorbing, shot, 20, NULL);
    feed_shots(tracking, shot, 20, tracked);
    assert_true(get_patch_difference(absorbing, shot) < 7);
    assert_true(get_patch_difference(tracking, shot) > 21);
}

TEST(frames_within_the_update_interval_change_nothing)
{
    g_autoptr(background) reference = create_background(1, 3);
    g_autoptr(GBytes) before = background_serialize(reference);
    g_autoptr(background_difference) difference =
        compare_shot(reference, (struct shot){1, .gain = 1, .patch_level = 50});
    background_update(reference, difference, reference->time + 200, NULL);
    background_update(reference, difference, reference->time - MINUTE, NULL);
    g_autoptr(GBytes) after = background_serialize(reference);
    assert_true(g_bytes_equal(before, after));
}

TEST(a_stored_background_compares_alike_and_a_truncated_one_is_rejected)
{
    g_autoptr(background) original = create_background(1, 4);
    g_autoptr(GBytes) bytes = background_serialize(original);
    g_autoptr(background) parsed = background_parse(bytes);
    struct shot shot = {1, .gain = 1, .patch_level = 20};
    assert_int_equal(parsed->time, original->time);
    assert_true(background_is_ready(parsed));
    assert_float_equal(get_patch_difference(parsed, shot), get_patch_difference(original, shot), 1);
    for (gsize length = 0; length < g_bytes_get_size(bytes); length = 2 * length + 1) {
        g_autoptr(GBytes) truncated = g_bytes_new_from_bytes(bytes, 0, length);
        assert_null(background_parse(truncated));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shake_and_exposure_are_removed_and_a_patch_remains),
        cmocka_unit_test(another_scene_is_not_compared),
        cmocka_unit_test(a_tracked_change_is_not_absorbed),
        cmocka_unit_test(frames_within_the_update_interval_change_nothing),
        cmocka_unit_test(a_stored_background_compares_alike_and_a_truncated_one_is_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
