#include "train/data/synthesis/sample.h"

#include "unit.h"

enum {
    SIZE = 96,
    SIDE = SIZE / BACKGROUND_STRIDE,
    VALUE_COUNT = SIDE * SIDE * BACKGROUND_CHANNELS
};

static texture_library *create_textures(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(image) photo = image_new(64, 64);
    for (int i = 0; i < 64 * 64 * 3; i++) /* a smooth sky above rough ground */
        photo->pixels[i] = i < 40 * 64 * 3 ? 200 : (guint8)g_rand_int_range(random, 30, 130);
    texture_library *textures = texture_library_new();
    texture_library_add_clear(textures, photo);
    assert_int_equal(textures->land->len, 1);
    assert_int_equal(textures->sky->len, 1);
    return textures;
}

static struct synthetic_sample create_sample(const texture_library *textures, guint32 seed,
                                             float smoke_fraction, float *values)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(clip) source = clip_render(textures, SIZE, random);
    return synthesize_sample(source, smoke_fraction, random, values);
}

static void clear_sample(struct synthetic_sample *sample)
{
    image_free(sample->frame);
    mask_free(sample->mask);
}

static struct box measure_labeled_cells(const mask *labels)
{
    struct box bounds = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int y = 0; y < labels->height; y++)
        for (int x = 0; x < labels->width; x++)
            if (labels->values[y * labels->width + x] == 1)
                bounds =
                    box_union(bounds, (struct box){(float)x, (float)y, (float)x + 1, (float)y + 1});
    return box_scale(bounds, SYNTHETIC_MASK_STRIDE, SYNTHETIC_MASK_STRIDE);
}

TEST(labels_agree_with_each_other_and_with_the_difference)
{
    g_autoptr(texture_library) textures = create_textures();
    int kind_counts[SYNTHETIC_KIND_COUNT] = {0};
    double sums[2] = {0}, counts[2] = {0}; /* of the absolute difference, outside and inside */
    for (guint32 seed = 0; seed < 200; seed++) {
        float values[VALUE_COUNT];
        struct synthetic_sample sample = create_sample(textures, seed, 0.8F, values);
        kind_counts[sample.kind]++;
        struct box bounds = measure_labeled_cells(sample.mask);
        if (sample.kind == SYNTHETIC_NOTHING)
            assert_true(isinf(bounds.x_min));
        else
            assert_memory_equal(&bounds, &sample.box, sizeof bounds);
        for (int i = 0; i < VALUE_COUNT; i++)
            assert_true(fabsf(values[i]) <= 4);
        for (int i = 0; i < SIDE * SIDE; i++) {
            bool is_inside =
                sample.mask->values[i / SIDE / 2 * sample.mask->width + i % SIDE / 2] == 1;
            sums[is_inside] += fabsf(values[(gsize)i * BACKGROUND_CHANNELS]);
            counts[is_inside]++;
        }
        clear_sample(&sample);
    }
    assert_int_in_range(kind_counts[SYNTHETIC_SMOKE], 80, 160);
    assert_int_in_range(kind_counts[SYNTHETIC_FIRE], 2, 25);
    assert_true(sums[1] / counts[1] > 2.5 * sums[0] / counts[0]);
}

TEST(a_sample_is_a_function_of_its_seed)
{
    g_autoptr(texture_library) textures = create_textures();
    for (guint32 seed = 0; seed < 20; seed++) {
        float values[VALUE_COUNT], repeated_values[VALUE_COUNT];
        struct synthetic_sample sample = create_sample(textures, seed, 1, values);
        struct synthetic_sample repeated = create_sample(textures, seed, 1, repeated_values);
        assert_memory_equal(values, repeated_values, sizeof values);
        assert_memory_equal(sample.frame->pixels, repeated.frame->pixels, (gsize)3 * SIZE * SIZE);
        clear_sample(&sample);
        clear_sample(&repeated);
    }
}

TEST(a_still_is_labeled_only_with_a_visible_plume)
{
    g_autoptr(texture_library) textures = create_textures();
    int smoke_count = 0;
    for (guint32 seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(clip) source =
            (seed % 2 ? clip_crop_photo : clip_render_still)(textures, SIZE, random);
        /* So that only the plume differs between two samples. */
        source->sensor = (struct sensor){.gain = {{1, 1, 1}}, .saturation = 1};
        g_array_set_size(source->foreground, 0);
        struct synthetic_sample sample = synthesize_sample(source, 1, random, NULL);
        g_autoptr(image) clear = clip_capture(source, source->frames[LAST_FRAME].scene, 0, random);
        assert_int_not_equal(sample.kind, SYNTHETIC_FIRE);
        int max_inside = 0;
        for (int y = (int)sample.box.y_min; y < (int)sample.box.y_max; y++)
            for (int i = 3 * (int)sample.box.x_min; i < 3 * (int)sample.box.x_max; i++) {
                int index = 3 * y * SIZE + i;
                max_inside =
                    MAX(max_inside, abs(sample.frame->pixels[index] - clear->pixels[index]));
            }
        assert_int_equal(max_inside >= 11, sample.kind == SYNTHETIC_SMOKE);
        smoke_count += sample.kind == SYNTHETIC_SMOKE;
        clear_sample(&sample);
    }
    assert_int_in_range(smoke_count, 80, 195);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_agree_with_each_other_and_with_the_difference),
        cmocka_unit_test(a_still_is_labeled_only_with_a_visible_plume),
        cmocka_unit_test(a_sample_is_a_function_of_its_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
