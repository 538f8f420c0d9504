#include "train/adaptation/operating_point.h"
#include "train/data/synthesis/skyline.h"
#include "unit.h"

enum { WIDTH = 640, HEIGHT = 480, FAR_RIDGE_ROW = 220, NEAR_RIDGE_ROW = 270, MAST_COLUMN = 400 };

/* A sky that brightens toward a hazy ridge, a dark ridge in front of that, and a mast. */
static image *draw_view(void)
{
    image *frame = image_new(WIDTH, HEIGHT);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            int level = y < FAR_RIDGE_ROW ? 170 + y / 4 : y < NEAR_RIDGE_ROW ? 185 : 60;
            bool is_mast = y > 100 && ABS(x - MAST_COLUMN) < 4;
            memset(frame->pixels + (gsize)3 * (y * WIDTH + x), is_mast ? 40 : level, 3);
        }
    return frame;
}

TEST(skyline_is_the_farthest_ridge_and_a_mast_hides_smoke)
{
    g_autoptr(image) frame = draw_view();
    g_autofree skyline *view = skyline_estimate((const image *[]){frame}, 1);
    for (int x = 0; x < WIDTH; x++) {
        assert_true(ABS(view->columns[x].ground_row - FAR_RIDGE_ROW) <= 5);
        if (ABS(x - MAST_COLUMN) > 12)
            assert_false(view->columns[x].has_structure);
    }
    assert_true(view->columns[MAST_COLUMN].has_structure);
}

/* Low thresholds merge detections into fewer alerts, which is no reason to choose them. */
TEST(threshold_stays_above_every_one_with_too_many_alerts)
{
    struct run_score scores[8] = {0};
    for (guint i = 0; i < G_N_ELEMENTS(scores); i++) {
        scores[i].hours = 12;
        for (int percent = 30; percent <= 60; percent++)
            scores[i].alert_counts[percent] = 1;
    }
    assert_float_equal(choose_min_score(scores, G_N_ELEMENTS(scores), 1, 0.8F), 0.61F, 1e-6F);
    /* Half a day cannot show that a lower threshold meets the rate. */
    assert_float_equal(choose_min_score(scores, 1, 1, 0.8F), 0.8F, 1e-6F);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skyline_is_the_farthest_ridge_and_a_mast_hides_smoke),
        cmocka_unit_test(threshold_stays_above_every_one_with_too_many_alerts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
