/* Geometric augmentations keep boxes and masks aligned with their pixels. */
#include "train/data/annotated_image.h"
#include "vision/regions.h"

#include "unit.h"

enum { SIDE = 96 };

/* Black, with one red rectangle that has a box and a mask. */
static struct annotated_image create_random_sample(GRand *random)
{
    int width = g_rand_int_range(random, 60, 120), height = g_rand_int_range(random, 60, 120);
    int left = g_rand_int_range(random, 2, width / 2),
        top = g_rand_int_range(random, 2, height / 2);
    int right = g_rand_int_range(random, left + 20, width - 2);
    int bottom = g_rand_int_range(random, top + 20, height - 2);
    struct annotated_image sample = annotated_image_new(width, height, true, true);
    for (int i = 0; i < width * height; i++) {
        bool inside =
            i % width >= left && i % width < right && i / width >= top && i / width < bottom;
        memcpy(sample.image->pixels + 3 * i, (guint8[]){inside ? 255 : 0, 0, 0}, 3);
        sample.mask->values[i] = inside;
    }
    struct labeled_box box = {{(float)left, (float)top, (float)right, (float)bottom}, .class = 0};
    g_array_append_val(sample.boxes, box);
    return sample;
}

static void assert_labels_follow_pixels(const struct annotated_image *sample)
{
    for (int i = 0; i < sample->image->width * sample->image->height; i++) {
        const guint8 *rgb = sample->image->pixels + 3 * i;
        int redness = rgb[0] - rgb[1];
        assert_true(sample->mask->values[i] ? redness > 50 : redness < 205);
    }
    g_autoptr(GArray) regions = mask_find_region_boxes(sample->mask);
    for (guint i = 0; i < sample->boxes->len; i++) {
        struct box box = g_array_index(sample->boxes, struct labeled_box, i).box;
        bool found = false;
        for (guint j = 0; j < regions->len; j++) {
            struct box region = g_array_index(regions, struct labeled_box, j).box;
            found |= MAX(fabsf(box.x_min - region.x_min), fabsf(box.x_max - region.x_max)) <= 1 &&
                     MAX(fabsf(box.y_min - region.y_min), fabsf(box.y_max - region.y_max)) <= 1;
        }
        assert_true(found);
    }
}

TEST(labels_follow_scaling_cropping_and_flips)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    guint boxes_kept = 0;
    for (int trial = 0; trial < 300; trial++) {
        struct annotated_image source = create_random_sample(random),
                               canvas = annotated_image_new(SIDE, SIDE, true, true);
        g_autofree float *corner = random_floats(random, 2, -40, 40);
        g_autofree float *size = random_floats(random, 2, 50, 160);
        annotated_image_paste(
            &canvas, &source,
            (struct box){corner[0], corner[1], corner[0] + size[0], corner[1] + size[1]},
            (struct box){0, 0, SIDE, SIDE});
        annotated_image_flip(&canvas, trial & 1, trial & 2);
        assert_labels_follow_pixels(&canvas);
        boxes_kept += canvas.boxes->len;
        annotated_image_clear(&source);
        annotated_image_clear(&canvas);
    }
    assert_true(boxes_kept > 240);
}

TEST(the_diagonal_swap_puts_a_piece_of_the_box_in_each_corner)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int trial = 0; trial < 100; trial++) {
        struct annotated_image source = create_random_sample(random);
        struct box box = g_array_index(source.boxes, struct labeled_box, 0).box;
        g_autofree float *share = random_floats(random, 2, 0.25, 0.75);
        struct annotated_image swapped =
            annotated_image_swap_diagonals(&source, (int)(box.x_min + share[0] * box_width(box)),
                                           (int)(box.y_min + share[1] * box_height(box)));
        assert_int_equal(swapped.boxes->len, 4);
        float area = 0;
        for (guint i = 0; i < 4; i++) {
            struct box piece = g_array_index(swapped.boxes, struct labeled_box, i).box;
            assert_true(piece.x_min == 0 || piece.x_max == (float)source.image->width);
            assert_true(piece.y_min == 0 || piece.y_max == (float)source.image->height);
            area += box_area(piece);
        }
        assert_true(area == box_area(box));
        assert_labels_follow_pixels(&swapped);
        annotated_image_clear(&source);
        annotated_image_clear(&swapped);
    }
}

TEST(a_third_of_a_turn_in_hue_rotates_the_channels)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    struct annotated_image sample = annotated_image_new(SIDE, SIDE, false, false);
    guint8 before[SIDE * SIDE * 3], *after = sample.image->pixels;
    for (gsize i = 0; i < sizeof before; i++)
        before[i] = after[i] = (guint8)g_rand_int(random);
    annotated_image_shift_colors(&sample, 0, 1, 1);
    assert_memory_equal(after, before, sizeof before);
    annotated_image_shift_colors(&sample, 1.0F / 3, 1, 1);
    for (gsize i = 0; i < sizeof before; i += 3)
        assert_memory_equal(after + i, ((guint8[]){before[i + 2], before[i], before[i + 1]}), 3);
    annotated_image_clear(&sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_follow_scaling_cropping_and_flips),
        cmocka_unit_test(the_diagonal_swap_puts_a_piece_of_the_box_in_each_corner),
        cmocka_unit_test(a_third_of_a_turn_in_hue_rotates_the_channels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
