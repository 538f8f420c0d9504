/* Our AVX2 convolutions, against scalar code and against oneDNN's, which other CPUs run. */
#if defined(HAVE_ONEDNN) && defined(__x86_64__)

#include "nn/activation_stats.h"
#include "nn/compiled/execution_plan.h"
#include "nn/compiled/gemm.h"

#include "unit.h"

static void require_avx2(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        skip();
}

enum { ROW_COUNT = 5, SEGMENT_LENGTH = 70, COLUMN_COUNT = 21, ZERO_POINT = 37 };

/* Row r has the bytes that maximize or minimize column r's sum, and so each of its 16-bit sums. */
static void assert_int8_product_is_exact(const gint8 plain[COLUMN_COUNT][SEGMENT_LENGTH])
{
    guint8 bytes[ROW_COUNT][SEGMENT_LENGTH + 3] = {0};
    gemm_segment rows = {0};
    for (int row = 0; row < ROW_COUNT; row++) {
        rows[row] = bytes[row];
        for (int k = 0; k < SEGMENT_LENGTH; k++)
            bytes[row][k] = (plain[row][k] > 0) == row % 2 ? G_MAXUINT8 : 0;
    }
    struct int8_matrix matrix = int8_matrix_pack(
        (const gint8 *)plain, (struct gemm_shape){COLUMN_COUNT, 1, SEGMENT_LENGTH}, ZERO_POINT);
    gemm_integer_row sums[GEMM_BLOCK_ROWS];
    int8_matrix_multiply(sums, (struct gemm_input){&rows, ROW_COUNT}, &matrix, 0);
    int8_matrix_clear(&matrix);
    for (int row = 0; row < ROW_COUNT; row++) {
        for (int column = 0; column < COLUMN_COUNT; column++) {
            int expected = 0;
            for (int k = 0; k < SEGMENT_LENGTH; k++)
                expected += (bytes[row][k] - ZERO_POINT) * plain[column][k];
            assert_int_equal(sums[row][column], expected);
        }
    }
}

TEST(int8_products_are_exact_for_the_worst_inputs)
{
    require_avx2();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    gint8 plain[COLUMN_COUNT][SEGMENT_LENGTH];
    for (int limit = 1; limit <= 64; limit++) {
        const int ranges[][2] = {{-limit, limit}, {limit, limit}, {-limit, -limit}};
        for (gsize i = 0; i < G_N_ELEMENTS(ranges); i++) {
            for (int column = 0; column < COLUMN_COUNT; column++)
                for (int k = 0; k < SEGMENT_LENGTH; k++)
                    plain[column][k] =
                        (gint8)g_rand_int_range(random, ranges[i][0], ranges[i][1] + 1);
            assert_int8_product_is_exact(plain);
        }
    }
}

enum { HEIGHT = 23, WIDTH = 30, PIXEL_COUNT = HEIGHT * WIDTH };

struct convolution_case {
    int input_channels;
    struct conv conv;
    enum activation activation;
    bool has_residual;
};

/* The result lies in a concatenation, so it is written with a pitch. */
static graph *build_graph(struct convolution_case test)
{
    graph *g = graph_new();
    struct node *input = graph_add_input(g, "features", test.input_channels, 1);
    test.conv.bias = true;
    struct node *x = graph_conv(g, "conv", input, test.conv);
    x = graph_activate(g, test.has_residual ? graph_add(g, x, input) : x, test.activation);
    g->outputs[0] = graph_concat2(g, graph_max_pool(g, x, 3, 1), x);
    return g;
}

static float *compute_output(graph *g, weights *values, struct compile_options options,
                             const float *input, gsize *count)
{
    struct compiled_graph compiled;
    struct weight_store store;
    compiled_graph_init(&compiled, g, values, options);
    assert_true(weight_store_init(&store, &compiled, NULL));
    execution_plan *plan = execution_plan_new(NULL, &store, HEIGHT, WIDTH, NULL);
    memcpy(plan->base.inputs[1], input, sizeof *input * PIXEL_COUNT * g->inputs[1].node->channels);
    assert_true(execution_plan_run(plan, (int)compiled.ops->len, NULL));
    struct view output = plan->layout.views[compiled.outputs[0]->index];
    *count = (gsize)output.height * output.width * output.channels;
    float *result = g_memdup2(output.values, *count * sizeof *result);
    execution_plan_free(plan);
    weight_store_clear(&store);
    compiled_graph_clear(&compiled);
    return result;
}

TEST(direct_convolutions_match_onednn_in_both_precisions)
{
    require_avx2();
    static const struct convolution_case cases[] = {
        {3, {32, .kernel = 3, .stride = 2}, .activation = ACT_RELU},
        {5, {24, .kernel = 4, .stride = 2}, .activation = ACT_NONE},
        {3, {40, .kernel = 4, .stride = 4, .padding = NO_PADDING}, .activation = ACT_SIGMOID},
        {3, {64, .kernel = 11, .stride = 4}, .activation = ACT_RELU},
        {17, {21, .kernel = 3, .dilation = 2}, .activation = ACT_SILU},
        {40, {160, .kernel = 1}, .activation = ACT_GELU},
        {18, {3, .kernel = 1, .stride = 2}, .activation = ACT_NONE},
        /* In float32, these two use Winograd's algorithm. */
        {56, {56, .kernel = 3}, .activation = ACT_RELU, .has_residual = true},
        {19, {21, .kernel = 3}, .activation = ACT_SILU},
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        struct convolution_case test = cases[i / 2];
        g_autoptr(graph) g = build_graph(test);
        g_autoptr(weights) values = graph_initial_weights(g, g_rand_int(random));
        g_autofree float *input =
            random_floats(random, (gsize)PIXEL_COUNT * test.input_channels, -1, 3);
        activation_stats_update(values, g->nodes->pdata[g->inputs[1].node->index + 1], input,
                                PIXEL_COUNT, 0);
        gsize count;
        struct compile_options options = {.int8 = i % 2};
        g_autofree float *expected = compute_output(g, values, options, input, &count);
        options.direct_convolutions = true;
        g_autofree float *actual = compute_output(g, values, options, input, &count);
        assert_all_close(actual, expected, count, 2e-5F);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(int8_products_are_exact_for_the_worst_inputs),
        cmocka_unit_test(direct_convolutions_match_onednn_in_both_precisions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void)
{
    return 0; /* this build has no such kernels */
}

#endif
