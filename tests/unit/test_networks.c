/* The graphs' sizes, and that both engines compute the same outputs for them. */
#include "base/parallel.h"
#include "models/model.h"
#include "nn/activation_stats.h"
#include "nn/torch/cuda_graph_cache.h"

#include "unit.h"

static graph *build_graph(const char *architecture, const char *backbone, const char *width,
                          const char *classes)
{
    g_autofree char *text = g_strdup_printf(
        "{\"architecture\": \"%s\", \"backbone\": \"%s\", \"width\": \"%s\", \"classes\": %s,"
        " \"mask_classes\": [\"fire\"], \"size\": 64, \"branches\": \"both\", \"grey\": true,"
        " \"attention\": \"ms_cam\", \"dilation\": 2, \"dilate_from\": 4, \"mask_skip\": true,"
        " \"min_score\": 0.25, \"anchors\": "
        "[[1,1],[1,1],[1,1],[1,1],[1,1],[1,1],[1,1],[1,1],[1,1]]}",
        architecture, backbone, width, classes);
    json_auto_t *card = json_loads(text, 0, NULL);
    g_autoptr(model_config) config = model_config_from_card(card, NULL);
    assert_non_null(config);
    return model_config_build_graph(config);
}

static gsize count_trainable(const graph *g, const char *pattern)
{
    gsize count = 0;
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        if (parameter->trainable && g_regex_match_simple(pattern, parameter->name, 0, 0))
            count += shape_numel(parameter->shape);
    }
    return count;
}

TEST(parameter_counts_are_the_published_ones)
{
    g_autoptr(graph) detector = build_graph("ffdet", "ghost", "s", "[\"fire\"]");
    assert_int_equal(count_trainable(detector, "^(backbone|pyramid|neck|boxes)"), 3684542);
    assert_true(fabs((double)graph_count_trainable(detector) / 4.85e6 - 1) < 0.25);

    /* torchvision's, less its classifier and two of its stem's three channels. */
    g_autoptr(graph) classifier = build_graph("afn", "densenet169", "s", "[\"fire\", \"sky\"]");
    assert_int_equal(count_trainable(classifier, "^backbone"),
                     14149480 - 1665 * 1000 - 2 * 64 * 49);
}

/* Scaled so that the input still matters at the outputs, and with batch norms that are not the
 * identity. */
static weights *create_random_weights(const graph *g, GRand *random)
{
    weights *set = weights_new();
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        double spread = parameter->shape.rank > 1 ? 2 * parameter->spread : 0.3;
        weights_put(set, parameter->name, parameter->shape,
                    random_floats(random, shape_numel(parameter->shape), parameter->center - spread,
                                  parameter->center + spread));
    }
    return set;
}

/* Begins an inference whose inputs are uniform in [low, high], the same for equal seeds. */
static inference_context *begin_with_inputs(engine *e, const graph *g, const int size[2],
                                            guint32 seed, double low, double high)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    inference_context *context = inference_begin(e, size[0], size[1], NULL);
    assert_non_null(context);
    for (int i = 0; i < g->input_count; i++) {
        int stride = g->inputs[i].stride;
        int count = size[0] / stride * (size[1] / stride) * g->inputs[i].node->channels;
        for (int j = 0; j < count; j++)
            context->inputs[i][j] = (float)g_rand_double_range(random, low, high);
    }
    return context;
}

static void assert_engines_agree(graph *g, GRand *random)
{
    g_autoptr(weights) values = create_random_weights(g, random);
    g_autoptr(engine) compiled = engine_new(ENGINE_COMPILED, g, values, NULL);
    g_autoptr(engine) torch = engine_new(ENGINE_TORCH, g, values, NULL);
    /* The first size comes twice, to reuse its plan. */
    static const int sizes[][2] = {{64, 96}, {160, 32}, {64, 96}};
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        guint32 seed = g_rand_int(random);
        g_autoptr(inference_context) actual_context =
            begin_with_inputs(compiled, g, sizes[i], seed, -2, 2);
        g_autoptr(inference_context) expected_context =
            begin_with_inputs(torch, g, sizes[i], seed, -2, 2);
        /* Backwards, so that an early output must outlive all the later steps. */
        for (int index = GRAPH_MAX_OUTPUTS - 1; index >= 0; index--) {
            struct feature_map actual = {0}, expected = {0};
            if (!g->outputs[index])
                continue;
            assert_true(inference_get_output(actual_context, index, &actual, NULL));
            assert_true(inference_get_output(expected_context, index, &expected, NULL));
            assert_int_equal(actual.height, expected.height);
            assert_int_equal(actual.width, expected.width);
            assert_int_equal(actual.channels, expected.channels);
            assert_all_close(actual.values, expected.values,
                             (gsize)actual.height * actual.width * actual.channels, 1e-4F);
        }
    }
}

TEST(engines_agree_on_every_family_of_backbone)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    const char *backbones[] = {"ghost",       "resnet18",      "resnet50",
                               "densenet169", "convnext_atto", "mobilenetv4_conv_small"};
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(backbones); i++) {
        g_autoptr(graph) g = build_graph(i % 2 ? "afn" : "ffdet", backbones[i / 2], "n",
                                         "[\"smoke\", \"fire\", \"sky\"]");
        assert_engines_agree(g, random);
    }
    g_autoptr(graph) wide = build_graph("ffdet", "ghost", "s", "[\"fire\"]");
    assert_engines_agree(wide, random);
    assert_int_equal(shim_count_live_tensors(), 0);
}

/* A layer norm magnifies rounding without bound where a pixel's channels are nearly equal. */
enum op_set { WITHOUT_LAYER_NORM = 11, ALL_OPS };

static struct node *add_random_node(graph *g, GRand *random, enum op_set op_set)
{
    int count = (int)g->nodes->len;
    struct node *x = g->nodes->pdata[g_rand_int_range(random, MAX(count - 2, 0), count)];
    struct node *other = g->nodes->pdata[g_rand_int_range(random, 0, count)];
    const char *name = graph_name(g, "%d", count);
    bool same_channels = other->channels == x->channels;
    switch (g_rand_int_range(random, 0, (int)op_set)) {
    case 11:
        return graph_layer_norm(g, name,
                                graph_conv(g, graph_name(g, "%d.wide", count), x,
                                           (struct conv){.channels = 28, .bias = true}));
    case 10: return graph_conv(g, name, x, (struct conv){.channels = 20});
    case 0: return graph_conv(g, name, x, (struct conv){.channels = 8, .kernel = 3, .bias = true});
    case 1: return graph_conv(g, name, x, (struct conv){x->channels, 3, .groups = x->channels});
    case 2: return graph_batch_norm(g, name, x, (struct norm){0});
    case 3:
        return graph_activate(g, x,
                              (enum activation)g_rand_int_range(random, ACT_RELU, ACT_GELU + 1));
    case 4: return graph_max_pool(g, x, 3, 1);
    case 5: return graph_dropout(g, x, 0.5F);
    case 6: return graph_concat2(g, other, x);
    case 7:
    case 8: return same_channels ? graph_add(g, x, other) : graph_concat2(g, x, other);
    default: return graph_conv(g, name, x, (struct conv){.channels = 8});
    }
}

/* Fusion, placement and the arena must hold for graphs that no model has yet. */
TEST(engines_agree_on_random_graphs)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < 60; trial++) {
        g_autoptr(graph) g = graph_new();
        for (int output = 0; output < 2; output++) {
            for (int i = 0; i < 7; i++)
                g->outputs[output] = add_random_node(g, random, ALL_OPS);
        }
        assert_engines_agree(g, random);
    }
}

/* A square image's inputs, for begin_with_inputs(). */
struct test_input {
    int side;
    guint32 seed;
    double low, high;
};

static float *compute_output(engine *e, const graph *g, struct test_input input, int output,
                             gsize *count)
{
    g_autoptr(inference_context) context =
        begin_with_inputs(e, g, (int[]){input.side, input.side}, input.seed, input.low, input.high);
    struct feature_map map;
    assert_true(inference_get_output(context, output, &map, NULL));
    *count = (gsize)map.height * map.width * map.channels;
    return g_memdup2(map.values, *count * sizeof *map.values);
}

static void collect_stats(graph *g, weights *values, struct test_input input)
{
    g_autoptr(engine) fp32_engine = engine_new(ENGINE_COMPILED_FLOAT, g, values, NULL);
    g_autoptr(inference_context) context = begin_with_inputs(
        fp32_engine, g, (int[]){input.side, input.side}, input.seed, input.low, input.high);
    assert_true(fp32_engine->collect_stats(context, values, 0, NULL));
}

/* With some layers left in float32. The number of threads must not change a single bit. */
static void assert_int8_is_close(graph *g, int output, GRand *random)
{
    g_autoptr(weights) values = create_random_weights(g, random);
    struct test_input input = {96, g_rand_int(random), -2, 2};
    collect_stats(g, values, input);
    for (guint i = 0; i < g->nodes->len; i++) {
        const struct weight *range = activation_stats_find(values, g->nodes->pdata[i]);
        if (range && g_rand_int_range(random, 0, 5) == 0)
            g_tree_remove(values->by_name, range->name);
    }
    gsize count;
    float *results[2][2];
    for (int kind = ENGINE_COMPILED; kind <= ENGINE_COMPILED_FLOAT; kind++) {
        g_autoptr(engine) e = engine_new((enum engine_kind)kind, g, values, NULL);
        for (int is_multithreaded = 0; is_multithreaded < 2; is_multithreaded++) {
            parallel_set_thread_count(is_multithreaded ? 3 : 1);
            results[kind][is_multithreaded] = compute_output(e, g, input, output, &count);
        }
        assert_memory_equal(results[kind][0], results[kind][1], count * sizeof(float));
        g_free(results[kind][1]);
    }
    parallel_set_thread_count(1);
    assert_all_close(results[ENGINE_COMPILED][0], results[ENGINE_COMPILED_FLOAT][0], count, 0.06F);
    g_free(results[0][0]);
    g_free(results[1][0]);
}

TEST(int8_stays_close_to_float32_on_any_number_of_threads)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    const char *backbones[] = {"ghost", "resnet18", "densenet121", "convnext_atto",
                               "mobilenetv4_conv_small"};
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(backbones); i++) {
        g_autoptr(graph) g =
            build_graph(i % 2 ? "afn" : "ffdet", backbones[i / 2], "n", "[\"smoke\", \"fire\"]");
        assert_int8_is_close(g, i % 2 ? 0 : 3, random);
    }
    for (int trial = 0; trial < 60; trial++) {
        g_autoptr(graph) g = graph_new();
        for (int i = 0; i < 12; i++)
            g->outputs[0] = add_random_node(g, random, WITHOUT_LAYER_NORM);
        assert_int8_is_close(g, 0, random);
    }
}

enum merge { MERGE_BY_ADD, MERGE_BY_CONCAT, MERGE_INPUTS, MERGE_COUNT };

static struct node *add_stem(graph *g, const char *name, struct node *x, int kernel, int stride)
{
    x = graph_conv(g, name, x, (struct conv){16, kernel, stride, .padding = 1});
    return graph_batch_norm(g, graph_name(g, "%s.norm", name), x, (struct norm){0});
}

/* The second input is declared after the image's stem, so its buffer must survive that op. */
static graph *build_two_input_graph(enum merge merge)
{
    graph *g = graph_new();
    struct node *x;
    if (merge == MERGE_INPUTS) {
        struct node *second = graph_add_input(g, "background", 5, 1);
        x = add_stem(g, "stem", graph_concat2(g, g->input, second), 6, 4);
    } else {
        x = graph_activate(g, add_stem(g, "image", g->input, 6, 4), ACT_SILU);
        x = add_stem(g, "image.2", x, 3, 1);
        struct node *y = add_stem(g, "background", graph_add_input(g, "background", 5, 2), 4, 2);
        x = merge == MERGE_BY_ADD ? graph_add(g, x, y) : graph_concat2(g, x, y);
    }
    x = graph_activate(g, x, ACT_RELU);
    struct node *residual = graph_conv(g, "block", x, (struct conv){x->channels, .kernel = 3});
    x = graph_activate(g, graph_add(g, residual, x), ACT_RELU);
    g->outputs[0] = graph_conv(g, "head", x, (struct conv){.channels = 6, .bias = true});
    return g;
}

TEST(engines_agree_on_graphs_with_a_second_input)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int trial = 0; trial < 4 * MERGE_COUNT; trial++) {
        g_autoptr(graph) g = build_two_input_graph((enum merge)(trial % MERGE_COUNT));
        assert_int_equal(graph_find_input(g, "background"), 1);
        assert_engines_agree(g, random);
        assert_int8_is_close(g, 0, random);
    }
}

TEST(training_computes_gradients_for_the_stem_of_a_second_input)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(graph) g = build_two_input_graph(MERGE_BY_ADD);
    g_autoptr(weights) values = create_random_weights(g, random);
    g_autoptr(network) net = network_new(g, values, (struct frozen_layers){0}, NULL);
    g_autoptr(cuda_graph_cache) cache = cuda_graph_cache_new(net);
    g_autoptr(scope) s = device_open_scope((struct scope_options){.gradients = true});
    g_autofree float *pixels = random_floats(random, (gsize)2 * 32 * 32 * 3, -2, 2);
    tensor *inputs[] = {t_images(s, pixels, 2, 32, 32),
                        t_from_channels_last(s, pixels, SHAPE(2, 16, 16, 5))};
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    cuda_graph_cache_forward(s, cache, inputs,
                             (struct forward_options){.outputs = 1, .training = true}, outputs);
    cuda_graph_cache_backward(s, cache, t_sum(s, t_pow(s, outputs[0], 2)));
    tensor *stem = net->parameters[graph_find_parameter(g, "background.weight")->index];
    assert_true(t_item(s, t_sum(s, t_pow(s, t_take_gradient(s, stem), 2))) > 0);
}

/* The largest bytes times the largest weights overflow 16 bits unless weights are limited. */
TEST(int8_sums_do_not_saturate)
{
    enum { SIDE = 32 };
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(graph) g = graph_new();
    struct node *x = graph_conv(g, "spatial", g->input, (struct conv){.channels = 32, .kernel = 3});
    g->outputs[0] = graph_conv(g, "pointwise", x, (struct conv){.channels = 16});
    g_autoptr(weights) values = weights_new();
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        weights_put(values, parameter->name, parameter->shape,
                    random_floats(random, shape_numel(parameter->shape), 0.999, 1));
    }
    gsize count;
    struct test_input input = {SIDE, 5, 0.999, 1};
    collect_stats(g, values, input);
    g_autoptr(engine) int8_engine = engine_new(ENGINE_COMPILED, g, values, NULL);
    g_autofree float *sums = compute_output(int8_engine, g, input, 0, &count);
    assert_all_close(sums + count / 2 + (gsize)SIDE * 8, (float[]){27 * 32}, 1, 0.005F);
}

/* An edge filter's taps sum to 0. Rounded one by one, they would respond to brightness too. */
TEST(int8_edge_filters_ignore_a_uniform_image)
{
    enum { CHANNELS = 32, TAP_COUNT = 27 };
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    g_autoptr(graph) g = graph_new();
    g->outputs[0] =
        graph_conv(g, "edges", g->input,
                   (struct conv){.channels = CHANNELS, .kernel = 3, .padding = NO_PADDING});
    const struct parameter *parameter = g->outputs[0]->weight;
    float *taps = g_new0(float, shape_numel(parameter->shape));
    for (float *filter = taps; filter < taps + shape_numel(parameter->shape); filter += TAP_COUNT) {
        float sum = 0;
        for (int i = 0; i < TAP_COUNT; i++) {
            filter[i] = (float)g_rand_double_range(random, -1, 1);
            sum += filter[i];
        }
        for (int i = 0; i < TAP_COUNT; i++)
            filter[i] -= sum / TAP_COUNT;
    }
    g_autoptr(weights) values = weights_new();
    weights_put(values, parameter->name, parameter->shape, taps);
    collect_stats(g, values, (struct test_input){64, 1, -2, 2});
    g_autoptr(engine) int8_engine = engine_new(ENGINE_COMPILED, g, values, NULL);
    gsize count;
    g_autofree float *responses =
        compute_output(int8_engine, g, (struct test_input){32, 1, 1.9, 1.9}, 0, &count);
    for (gsize i = 0; i < count; i++)
        assert_float_equal(responses[i], 0, 0.005);
}

TEST(fine_tuning_matches_classes_by_name)
{
    g_autoptr(graph) source = build_graph("afn", "ghost", "s", "[\"fire\", \"sky\", \"smoke\"]");
    g_autoptr(graph) target = build_graph("afn", "ghost", "s", "[\"Smoke\", \"fog\"]");
    g_autoptr(weights) trained = graph_initial_weights(source, 1),
                       tuned = graph_initial_weights(target, 2);
    g_autofree float *initial_bias = weight_to_floats(weights_find(tuned, "label.3.bias"));
    graph_transfer_weights(target, tuned, source, trained);

    g_autofree float *before = weight_to_floats(weights_find(trained, "label.3.bias"));
    g_autofree float *after = weight_to_floats(weights_find(tuned, "label.3.bias"));
    assert_all_close(after, (float[]){before[2], initial_bias[1]}, 2, 0);
    assert_true(g_bytes_equal(weights_find(tuned, "label.2.conv.weight")->data,
                              weights_find(trained, "label.2.conv.weight")->data));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameter_counts_are_the_published_ones),
        cmocka_unit_test(engines_agree_on_every_family_of_backbone),
        cmocka_unit_test(engines_agree_on_random_graphs),
        cmocka_unit_test(int8_stays_close_to_float32_on_any_number_of_threads),
        cmocka_unit_test(engines_agree_on_graphs_with_a_second_input),
        cmocka_unit_test(training_computes_gradients_for_the_stem_of_a_second_input),
        cmocka_unit_test(int8_sums_do_not_saturate),
        cmocka_unit_test(int8_edge_filters_ignore_a_uniform_image),
        cmocka_unit_test(fine_tuning_matches_classes_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
