/* JM-NMS and the classification scores, against the papers' own figures. */
#include "eval/confusion.h"
#include "eval/temperature.h"
#include "vision/nms.h"

#include "unit.h"

TEST(joint_factor_matches_the_paper)
{
    assert_float_equal(compute_joint_factor(0, PAPER_JOINT_SLOPE), 0.269, 5e-4);
    assert_float_equal(compute_joint_factor(0.5F, PAPER_JOINT_SLOPE), 0.881, 5e-4);
}

static GArray *create_random_detections(GRand *random, int count)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct detection));
    for (int i = 0; i < count; i++) {
        float x = (float)g_rand_int_range(random, 0, 20),
              y = (float)g_rand_int_range(random, 0, 20);
        struct detection detection = {.box = {x, y, x + (float)g_rand_int_range(random, 1, 20),
                                              y + (float)g_rand_int_range(random, 1, 20)},
                                      .class = i % 2,
                                      .mask_ratio = NO_MASK_RATIO,
                                      .score = (float)g_rand_double(random)};
        g_array_append_val(all, detection);
    }
    return all;
}

TEST(mask_ratios_count_the_pixels_of_their_class)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(mask) m = mask_new(40, 41, 0);
    for (int i = 0; i < 40 * 41; i++)
        m->values[i] = (guint8)g_rand_int_range(random, 0, 3);
    g_autoptr(GArray) all = create_random_detections(random, 200);
    measure_mask_ratios(all, m, 1);
    for (guint i = 0; i < all->len; i++) {
        struct detection detection = g_array_index(all, struct detection, i);
        int inside = 0;
        for (int y = (int)detection.box.y_min; y < (int)detection.box.y_max; y++)
            for (int x = (int)detection.box.x_min; x < (int)detection.box.x_max; x++)
                inside += m->values[y * 40 + x] == 2;
        float expected = detection.class ? (float)inside / box_area(detection.box) : NO_MASK_RATIO;
        assert_float_equal(detection.mask_ratio, expected, 1e-6);
    }
}

TEST(a_box_is_kept_exactly_if_no_better_kept_one_covers_it)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (int trial = 0; trial < 100; trial++) {
        g_autoptr(GArray) all = create_random_detections(random, 60), kept = g_array_copy(all);
        float limit = (float)g_rand_double(random);
        apply_nms(kept, 0.2F, limit);
        for (guint i = 0; i < all->len; i++) {
            struct detection one = g_array_index(all, struct detection, i);
            bool is_kept = false, is_covered = false;
            for (guint j = 0; j < kept->len; j++) {
                struct detection other = g_array_index(kept, struct detection, j);
                is_kept |= other.score == one.score;
                is_covered |= other.class == one.class && other.score > one.score &&
                              box_ciou(other.box, one.box) >= limit;
            }
            assert_int_equal(is_kept, one.score >= 0.2F && !is_covered);
        }
    }
}

TEST(label_scores_give_the_afn_papers_yuan_row)
{
    g_autoptr(confusion) c = confusion_new(2);
    memcpy(c->counts, (gint64[]){550, 2, 1, 830}, 4 * sizeof *c->counts);
    g_autoptr(metrics) scores = metrics_new(NULL, 0);
    score_labels(scores, c, (bool[]){true, false});
    json_auto_t *json = metrics_to_json(scores);
    const char *keys[] = {"accuracy", "detection_rate", "false_alarm_rate", "precision", "f1"};
    const double percentages[] = {99.78, 99.64, 0.12, 99.82, 99.73};
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++)
        assert_float_equal(100 * json_get_number(json, keys[i]), percentages[i], 0.005);
}

/* Labels are drawn from known probabilities, which the model reports too sharply or too softly. */
TEST(the_best_temperature_undoes_a_models_overconfidence)
{
    enum { COUNT = 20000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autofree float *probabilities = g_new(float, (gsize)2 * COUNT);
    g_autofree int *truths = g_new(int, COUNT);
    const double sharpnesses[] = {0.5, 1, 2.5};
    for (gsize trial = 0; trial < G_N_ELEMENTS(sharpnesses); trial++) {
        for (gsize i = 0; i < COUNT; i++) {
            double logit = g_rand_double_range(random, -4, 4);
            truths[i] = i % 10 ? g_rand_double(random) < 1 / (1 + exp(-logit)) : -1;
            probabilities[2 * i + 1] = (float)(1 / (1 + exp(-logit * sharpnesses[trial])));
            probabilities[2 * i] = 1 - probabilities[2 * i + 1];
        }
        g_autoptr(metrics) scores = metrics_new(NULL, COUNT);
        score_calibration(scores,
                          (struct class_probabilities){probabilities, truths, COUNT, 2, 1.2});
        double best = scores->calibration.best_temperature;
        assert_true(fabs(best / (1.2 * sharpnesses[trial]) - 1) < 0.05);
        assert_true((scores->calibration.error < 0.02) == (trial == 1));
    }
}

TEST(temperature_is_bounded_on_a_few_correct_predictions)
{
    const float probabilities[] = {0.99F, 0.01F, 0.01F, 0.99F};
    g_autoptr(metrics) both = metrics_new(NULL, 2), one = metrics_new(NULL, 2);
    score_calibration(both, (struct class_probabilities){probabilities, (int[]){0, 1}, 2, 2, 1});
    assert_true(both->calibration.best_temperature > 3);
    score_calibration(one, (struct class_probabilities){probabilities, (int[]){0, -1}, 2, 2, 1});
    assert_true(isnan(one->calibration.best_temperature));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joint_factor_matches_the_paper),
        cmocka_unit_test(mask_ratios_count_the_pixels_of_their_class),
        cmocka_unit_test(a_box_is_kept_exactly_if_no_better_kept_one_covers_it),
        cmocka_unit_test(label_scores_give_the_afn_papers_yuan_row),
        cmocka_unit_test(the_best_temperature_undoes_a_models_overconfidence),
        cmocka_unit_test(temperature_is_bounded_on_a_few_correct_predictions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
