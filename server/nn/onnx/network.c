#include "nn/onnx/network.h"

struct translation {
    onnx_builder *builder;
    const weights *values;
};

/* NULL, which ends a list of inputs, if `parameter` is NULL. */
static onnx_value add_parameter(struct translation t, const struct parameter *parameter)
{
    return parameter ? onnx_weight(t.builder, weights_find(t.values, parameter->name)) : NULL;
}

static void set_window(onnx_builder *b, struct window window)
{
    int padding = window.padding;
    onnx_set_ints(b, "kernel_shape", INTS(window.kernel, window.kernel));
    onnx_set_ints(b, "strides", INTS(window.stride, window.stride));
    onnx_set_ints(b, "pads", INTS(padding, padding, padding, padding));
}

static onnx_value add_conv(struct translation t, const struct node *node, onnx_value x)
{
    onnx_builder *b = t.builder;
    x = ONNX(b, "Conv", x, add_parameter(t, node->weight), add_parameter(t, node->bias));
    set_window(b, node->window);
    onnx_set_ints(b, "dilations", INTS(node->window.dilation, node->window.dilation));
    onnx_set_int(b, "group", node->groups);
    return x;
}

static onnx_value add_pool(onnx_builder *b, const char *op_type, onnx_value x, struct window window)
{
    x = ONNX(b, op_type, x);
    set_window(b, window);
    return x;
}

static onnx_value add_batch_norm(struct translation t, const struct node *node, onnx_value x)
{
    x = ONNX(t.builder, "BatchNormalization", x, add_parameter(t, node->weight),
             add_parameter(t, node->bias), add_parameter(t, node->mean),
             add_parameter(t, node->variance));
    onnx_set_float(t.builder, "epsilon", node->epsilon);
    return x;
}

static onnx_value add_layer_norm(struct translation t, const struct node *node, onnx_value x)
{
    onnx_builder *b = t.builder;
    x = ONNX(b, "LayerNormalization", onnx_transpose(b, x, INTS(0, 2, 3, 1)),
             add_parameter(t, node->weight), add_parameter(t, node->bias));
    onnx_set_float(b, "epsilon", node->epsilon);
    return onnx_transpose(b, x, INTS(0, 3, 1, 2));
}

static onnx_value add_activation(onnx_builder *b, onnx_value x, enum activation activation)
{
    switch (activation) {
    case ACT_NONE: break;
    case ACT_RELU: return ONNX(b, "Relu", x);
    case ACT_SIGMOID: return ONNX(b, "Sigmoid", x);
    case ACT_SILU: return ONNX(b, "Mul", x, ONNX(b, "Sigmoid", x));
    case ACT_GELU: {
        onnx_value erf = ONNX(b, "Erf", onnx_scale(b, x, 1 / (float)G_SQRT2, 0));
        return ONNX(b, "Mul", x, onnx_scale(b, erf, 0.5F, 0.5F));
    }
    }
    return x;
}

static onnx_value add_channel_swap(onnx_builder *b, onnx_value x, enum axis axis)
{
    return onnx_transpose(b, x, axis == AXIS_HEIGHT ? INTS(0, 2, 1, 3) : INTS(0, 3, 2, 1));
}

static onnx_value add_reflection_pad(onnx_builder *b, onnx_value x)
{
    x = ONNX(b, "Pad", x, onnx_ints(b, INTS(0, 0, 1, 1, 0, 0, 1, 1)));
    onnx_set_string(b, "mode", "reflect");
    return x;
}

/* As t_criss_cross(). */
static onnx_value add_criss_cross(onnx_builder *b, onnx_value query, onnx_value key,
                                  onnx_value value)
{
    struct int_list by_row = INTS(0, 2, 3, 1), by_column = INTS(0, 3, 2, 1);
    struct int_list swap_rows_and_columns = INTS(0, 2, 1, 3);
    onnx_value rows = onnx_get_indices(b, value, AXIS_HEIGHT);
    onnx_value is_diagonal = ONNX(b, "Equal", rows, onnx_reshape(b, rows, INTS(-1, 1)));
    onnx_value diagonal_mask = onnx_scale(b, onnx_cast(b, is_diagonal, ONNX_FLOAT), -1e9F, 0);

    onnx_value row_affinities = ONNX(b, "MatMul", onnx_transpose(b, query, by_row),
                                     onnx_transpose(b, key, INTS(0, 2, 1, 3))); /* [N,H,W,W] */
    onnx_value column_affinities = ONNX(b, "MatMul", onnx_transpose(b, query, by_column),
                                        onnx_transpose(b, key, INTS(0, 3, 1, 2))); /* [N,W,H,H] */
    column_affinities = ONNX(b, "Add", column_affinities, diagonal_mask);
    column_affinities = onnx_transpose(b, column_affinities, swap_rows_and_columns);
    onnx_value affinities =
        onnx_concat(b, 3, (onnx_value[]){row_affinities, column_affinities, NULL});
    onnx_value attention = onnx_softmax(b, affinities, 3); /* [N,H,W,W+H] */

    onnx_value width = onnx_get_sizes(b, value, AXIS_WIDTH, AXIS_WIDTH + 1);
    onnx_value last_axis = onnx_ints(b, INTS(3));
    onnx_value row_attention = ONNX(b, "Slice", attention, onnx_ints(b, INTS(0)), width, last_axis);
    onnx_value column_attention =
        ONNX(b, "Slice", attention, width, onnx_ints(b, INTS(INT32_MAX)), last_axis);
    onnx_value from_row = ONNX(b, "MatMul", row_attention, onnx_transpose(b, value, by_row));
    onnx_value from_column =
        ONNX(b, "MatMul", onnx_transpose(b, column_attention, swap_rows_and_columns),
             onnx_transpose(b, value, by_column));
    onnx_value sum =
        ONNX(b, "Add", from_row, onnx_transpose(b, from_column, swap_rows_and_columns));
    return onnx_transpose(b, sum, INTS(0, 3, 1, 2));
}

/* As t_adain(), for a batch of one content image and one style image. */
static onnx_value add_adain(onnx_builder *b, onnx_value x)
{
    onnx_value means = ONNX(b, "GlobalAveragePool", x);
    onnx_value centered = ONNX(b, "Sub", x, means);
    onnx_value variances = ONNX(b, "GlobalAveragePool", ONNX(b, "Mul", centered, centered));
    onnx_value sizes = onnx_cast(b, onnx_get_sizes(b, x, AXIS_HEIGHT, AXIS_WIDTH + 1), ONNX_FLOAT);
    onnx_value pixel_count = ONNX(b, "ReduceProd", sizes);
    onnx_value degrees_of_freedom =
        ONNX(b, "Max", onnx_scale(b, pixel_count, 1, -1), onnx_float(b, 1));
    onnx_value unbiased =
        ONNX(b, "Mul", variances, ONNX(b, "Div", pixel_count, degrees_of_freedom));
    onnx_value deviations = ONNX(b, "Sqrt", onnx_scale(b, unbiased, 1, 1e-5F));
    onnx_value gain =
        ONNX(b, "Div", onnx_slice(b, deviations, 0, 1, 2), onnx_slice(b, deviations, 0, 0, 1));
    onnx_value scaled = ONNX(b, "Mul", onnx_slice(b, centered, 0, 0, 1), gain);
    return ONNX(b, "Add", scaled, onnx_slice(b, means, 0, 1, 2));
}

static onnx_value translate_node(struct translation t, const struct node *node,
                                 const onnx_value *operands)
{
    onnx_builder *b = t.builder;
    onnx_value x = operands[0];
    switch (node->operation) {
    case OP_INPUT:
    case OP_DROPOUT:
    case OP_REVERSE_GRADIENT: break;
    case OP_CONV: return add_conv(t, node, x);
    case OP_BATCH_NORM: return add_batch_norm(t, node, x);
    case OP_LAYER_NORM: return add_layer_norm(t, node, x);
    case OP_ACTIVATION: return add_activation(b, x, node->activation);
    case OP_ADD: return onnx_add_node(b, "Add", operands);
    case OP_MULTIPLY: return onnx_add_node(b, "Mul", operands);
    case OP_CONCAT: return onnx_concat(b, AXIS_CHANNELS, operands);
    case OP_MAX_POOL: return add_pool(b, "MaxPool", x, node->window);
    case OP_AVERAGE_POOL: return add_pool(b, "AveragePool", x, node->window);
    case OP_GLOBAL_AVERAGE: return ONNX(b, "GlobalAveragePool", x);
    case OP_UPSAMPLE: return onnx_upsample(b, x, "nearest", 2);
    case OP_MEAN: return onnx_reduce(b, "ReduceMean", x, INTS(node->axis));
    case OP_MAX: return onnx_reduce(b, "ReduceMax", x, INTS(node->axis));
    case OP_TRANSPOSE: return add_channel_swap(b, x, node->axis);
    case OP_GAIN: return ONNX(b, "Mul", x, add_parameter(t, node->weight));
    case OP_REFLECTION_PAD: return add_reflection_pad(b, x);
    case OP_CRISS_CROSS: return add_criss_cross(b, operands[1], operands[2], x);
    case OP_ADAIN: return add_adain(b, x);
    }
    return x;
}

void onnx_add_network(onnx_builder *b, const graph *g, const weights *values,
                      const onnx_value *inputs, unsigned requested,
                      onnx_value outputs[GRAPH_MAX_OUTPUTS])
{
    g_autofree int *use_counts = graph_count_uses(g, requested);
    g_autofree onnx_value *results = g_new0(onnx_value, g->nodes->len);
    for (int i = 0; i < g->input_count; i++)
        results[g->inputs[i].node->index] = inputs[i];
    for (guint i = 0; i < g->nodes->len; i++) {
        const struct node *node = g->nodes->pdata[i];
        if (!use_counts[i] || node->operation == OP_INPUT)
            continue;
        onnx_value operands[NODE_MAX_INPUTS + 1] = {0};
        for (int j = 0; j < node->input_count; j++)
            operands[j] = results[node->inputs[j]->index];
        results[i] = translate_node((struct translation){b, values}, node, operands);
    }
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++)
        outputs[i] = g->outputs[i] && requested & 1U << i ? results[g->outputs[i]->index] : NULL;
}
