#include "nn/torch/network.h"

#include "unit.h"

static tensor *create_random_tensor(scope *s, GRand *random, struct shape shape)
{
    g_autofree float *values = random_floats(random, shape_numel(shape), -1, 1);
    return t_from_floats(s, values, shape);
}

TEST(first_error_is_sticky_and_nothing_leaks)
{
    scope *s = scope_open((struct scope_options){0});
    tensor *two = t_from_floats(s, (float[]){1, 2}, SHAPE(2));
    tensor *three = t_from_floats(s, (float[]){1, 2, 3}, SHAPE(3));
    assert_null(scope_error(s));
    assert_null(t_relu(s, t_add(s, two, three)));
    assert_null(t_relu(s, two));
    assert_true(isnan(t_item(s, two)));
    assert_true(g_str_has_prefix(scope_error(s), "t_add: "));
    assert_int_equal(shim_count_live_tensors(), 2);
    scope_close(s);
    assert_int_equal(shim_count_live_tensors(), 0);
}

TEST(misuse_is_an_error_and_never_an_exception)
{
    for (int misuse = 0; misuse < 7; misuse++) {
        g_autoptr(scope) s = scope_open((struct scope_options){.gradients = true});
        tensor *x = t_from_floats(s, (float[]){1, 2}, SHAPE(1, 2, 1, 1));
        tensor *pair = t_reshape(s, x, SHAPE(2));
        float value;
        switch (misuse) {
        case 0: t_relu(s, NULL); break;
        case 1: t_release(x), t_relu(s, x); break;
        case 2: t_read(s, x, &value, 1); break;
        case 3: t_backward(s, t_sum(s, x)); break;
        case 4: t_upsample_nearest(s, x, 1 << 29); break; /* more memory than there is */
        case 5: t_index_select(s, x, t_from_indices(s, (int64_t[]){5}, 1)); break;
        default:
            t_batch_norm(s, x,
                         (struct batch_norm){pair, pair, pair, pair, 1e-5, 0.1, true, ACT_NONE});
        }
        assert_non_null(scope_error(s));
    }
    assert_int_equal(shim_count_live_tensors(), 0);
}

static void read_gradient(scope *s, tensor *parameter, float *out, struct shape shape)
{
    assert_true(t_read(s, t_take_gradient(s, parameter), out, (int64_t)shape_numel(shape)));
}

/* With a bias, the same convolution takes LibTorch's own backward pass. */
TEST(depthwise_gradients_match_libtorch)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 40; trial++) {
        int kernel = 3 + 2 * (trial % 2), dilation = 1 + trial / 2 % 2, stride = 1 + trial / 4 % 2;
        int channels = g_rand_int_range(random, 2, 40), height = g_rand_int_range(random, 1, 12);
        struct window window = {kernel, stride, kernel / 2 * dilation, dilation};
        struct shape shapes[] = {SHAPE(2, channels, height, g_rand_int_range(random, 1, 12)),
                                 SHAPE(channels, 1, kernel, kernel)};
        bool bfloat16 = trial >= 32 && shim_cpu_has_bfloat16();
        g_autoptr(scope) s =
            scope_open((struct scope_options){.gradients = true, .bfloat16 = bfloat16});
        tensor *leaves[2];
        for (int i = 0; i < 2; i++)
            leaves[i] = t_parameter(s, create_random_tensor(s, random, shapes[i]), true);
        tensor *biases[] = {NULL,
                            t_zeros_like(s, create_random_tensor(s, random, SHAPE(channels)))};

        static float gradients[2][2][2 * 40 * 12 * 12];
        for (int variant = 0; variant < 2; variant++) {
            tensor *y = t_conv2d(s, leaves[0], leaves[1], biases[variant], window, channels);
            t_backward(s, t_sum(s, t_pow(s, t_to_float(s, y), 2)));
            for (int i = 0; i < 2; i++)
                read_gradient(s, leaves[i], gradients[variant][i], shapes[i]);
        }
        for (int i = 0; i < 2; i++)
            assert_all_close(gradients[0][i], gradients[1][i], shape_numel(shapes[i]),
                             bfloat16 ? 2e-2F : 1e-5F);
    }
}

TEST(gradient_reversal_keeps_values_and_negates_gradients)
{
    g_autoptr(graph) g = graph_new();
    g->outputs[0] = graph_reverse_gradient(g, g->input);
    g_autoptr(weights) none = weights_new();
    g_autoptr(network) net = network_new(g, none, (struct frozen_layers){0}, NULL);
    g_autoptr(scope) s = scope_open((struct scope_options){.gradients = true});
    float values[] = {0.1F, -2, 3}, result[3];
    tensor *x = t_parameter(s, t_from_floats(s, values, SHAPE(1, 3, 1, 1)), true);
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    network_forward(s, net, &x, (struct forward_options){.outputs = 1, .training = true}, outputs);

    assert_true(t_read(s, outputs[0], result, 3));
    assert_memory_equal(result, values, sizeof values);
    t_backward(s, t_sum(s, t_pow(s, outputs[0], 2)));
    read_gradient(s, x, result, SHAPE(3));
    assert_all_close(result, (float[]){-0.2F, 4, -6}, 3, 1e-6F);
}

TEST(gelu_and_its_gradient_match_the_definition)
{
    enum { COUNT = 4 * 8 * 64 };
    float inputs[COUNT], values[COUNT], gradients[COUNT];
    for (int i = 0; i < COUNT; i++)
        inputs[i] = (float)(2 * i - COUNT) / 256; /* from -8 to 8 */
    scope *s = scope_open((struct scope_options){.gradients = true});
    tensor *x = t_parameter(s, t_from_floats(s, inputs, SHAPE(1, 64, 4, 8)), true);
    tensor *y = t_activate(s, x, ACT_GELU);
    assert_true(t_read(s, y, values, COUNT));
    assert_true(t_read(s, t_gradient(s, t_sum(s, t_mul_scalar(s, y, 2)), x), gradients, COUNT));
    scope_close(s);
    for (int i = 0; i < COUNT; i++) {
        double input = inputs[i], cdf = (1 + erf(input / sqrt(2))) / 2;
        double pdf = exp(-input * input / 2) / sqrt(2 * G_PI);
        assert_true(fabs(values[i] - input * cdf) < 2e-5);
        assert_true(fabs(gradients[i] - 2 * (cdf + input * pdf)) < 1e-4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gelu_and_its_gradient_match_the_definition),
        cmocka_unit_test(first_error_is_sticky_and_nothing_leaks),
        cmocka_unit_test(misuse_is_an_error_and_never_an_exception),
        cmocka_unit_test(depthwise_gradients_match_libtorch),
        cmocka_unit_test(gradient_reversal_keeps_values_and_negates_gradients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
