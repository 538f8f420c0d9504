/* Merging the detections of overlapping tiles, on seeded layouts. */
#include "inference/tile_merge.h"

#include "unit.h"

static void add_tile_detections(GArray *detections, struct box object, GRand *random)
{
    enum { SIDE = 300, STEP = 225, TILES = 5 };
    for (int tile = 0; tile < TILES * TILES; tile++) {
        int left = tile % TILES * STEP, top = tile / TILES * STEP;
        struct box view = box_translate((struct box){0, 0, SIDE, SIDE}, (float)left, (float)top);
        struct tile_detection s = {
            {.box = box_clip(object, view), .score = (float)g_rand_double(random)}, view};
        if (box_area(s.detection.box) > 0)
            g_array_append_val(detections, s);
    }
}

TEST(partial_detections_merge_into_the_original_objects)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 500; trial++) {
        g_autoptr(GArray) detections = g_array_new(FALSE, FALSE, sizeof(struct tile_detection));
        struct box expected[2];
        for (int i = 0; i < 2; i++) {
            g_autofree float *factors = random_floats(random, 4, 0, 1);
            float width = 10 + 500 * factors[0] * factors[0],
                  height = 10 + 900 * factors[1] * factors[1];
            expected[i] = box_translate((struct box){0, 0, width, height},
                                        600 * (float)i + (599 - width) * factors[2],
                                        (1200 - height) * factors[3]);
            add_tile_detections(detections, expected[i], random);
        }
        g_autoptr(GArray) objects =
            tile_merge_detections(detections, (struct box){0, 0, 1200, 1200});
        assert_int_equal(objects->len, 2);
        for (guint i = 0; i < 2; i++) {
            struct box box = g_array_index(objects, struct detection, i).box;
            assert_true(MAX(box_iou(box, expected[0]), box_iou(box, expected[1])) > 0.999F);
        }
    }
}

TEST(a_loose_box_on_a_sliver_is_not_a_second_object)
{
    const struct tile_detection found[] = {
        {{.box = {657, 427, 698, 468}, .score = 0.9F}, {600, 400, 728, 528}},
        {{.box = {696, 436, 705, 452}, .score = 0.5F}, {696, 400, 824, 528}},
        {{.box = {696, 490, 705, 506}, .score = 0.4F}, {696, 400, 824, 528}}, /* apart from it */
    };
    g_autoptr(GArray) detections = g_array_new(FALSE, FALSE, sizeof(struct tile_detection));
    g_array_append_vals(detections, found, G_N_ELEMENTS(found));
    g_autoptr(GArray) objects = tile_merge_detections(detections, (struct box){0, 0, 1024, 576});
    assert_int_equal(objects->len, 2);
    assert_float_equal(g_array_index(objects, struct detection, 1).score, 0.4, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partial_detections_merge_into_the_original_objects),
        cmocka_unit_test(a_loose_box_on_a_sliver_is_not_a_second_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
