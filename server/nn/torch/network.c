#include "nn/torch/network.h"

#include "nn/torch/composite.h"

tensor *tensor_load(scope *s, const struct parameter *parameter, const char *prefix,
                    const weights *set, bool trainable)
{
    g_autofree char *name = g_strconcat(prefix, parameter->name, NULL);
    const struct weight *weight = weights_require(set, name, parameter->shape, NULL);
    if (!weight)
        return NULL;
    g_autofree float *values = weight_to_floats(weight);
    tensor *copy = t_from_floats(s, values, parameter->shape);
    tensor *loaded = t_parameter(s, copy, trainable);
    t_release(copy);
    return loaded;
}

void tensors_save(scope *s, const graph *g, tensor *const *tensors, const char *prefix,
                  weights *set)
{
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        if (!tensors[i])
            continue;
        g_autofree char *name = g_strconcat(prefix, parameter->name, NULL);
        gsize count = shape_numel(parameter->shape);
        float *values = g_new0(float, count);
        t_read(s, tensors[i], values, (int64_t)count);
        weights_put(set, name, parameter->shape, values);
    }
}

bool network_is_frozen(const network *net, const struct parameter *parameter)
{
    return net->is_frozen[parameter->index];
}

static bool *find_frozen_parameters(const graph *g, struct frozen_layers frozen)
{
    bool *is_frozen = g_new(bool, g->parameters->len);
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        is_frozen[i] = parameter->stage > 0 && parameter->stage <= frozen.stage_count;
    }
    g_autofree int *use_counts = graph_count_uses(g, frozen.outputs);
    for (guint i = 0; i < g->nodes->len; i++) {
        const struct node *node = g->nodes->pdata[i];
        const struct parameter *used[] = {node->weight, node->bias, node->mean, node->variance};
        for (gsize j = 0; use_counts[i] && j < G_N_ELEMENTS(used); j++)
            if (used[j])
                is_frozen[used[j]->index] = true;
    }
    return is_frozen;
}

network *network_new(graph *g, const weights *values, struct frozen_layers frozen, GError **error)
{
    g_autoptr(network) net = g_new(network, 1);
    *net = (network){graph_ref(g), device_open_scope((struct scope_options){0}),
                     g_new0(tensor *, g->parameters->len), find_frozen_parameters(g, frozen),
                     frozen.outputs};
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        if (!weights_require(values, parameter->name, parameter->shape, error))
            return NULL;
        bool trainable = parameter->trainable && !network_is_frozen(net, parameter);
        net->parameters[i] = tensor_load(net->owner, parameter, "", values, trainable);
    }
    return scope_check(net->owner, error) ? g_steal_pointer(&net) : NULL;
}

void network_free(network *net)
{
    scope_close(net->owner);
    graph_unref(net->graph);
    g_free((void *)net->parameters);
    g_free(net->is_frozen);
    g_free(net);
}

static tensor *get_parameter(const network *net, const struct parameter *parameter)
{
    return parameter ? net->parameters[parameter->index] : NULL;
}

static tensor *run_batch_norm(scope *s, const network *net, const struct node *node, tensor *x,
                              enum activation activation, struct forward_options options)
{
    struct batch_norm norm = {
        .weight = get_parameter(net, node->weight),
        .bias = get_parameter(net, node->bias),
        .mean = get_parameter(net, node->mean),
        .variance = get_parameter(net, node->variance),
        .epsilon = node->epsilon,
        .momentum = MAX(node->momentum, options.min_momentum),
        .training = options.training && !network_is_frozen(net, node->weight),
        .activation = activation,
    };
    return t_batch_norm(s, x, norm);
}

/* Always returns a new handle, so that releasing an input never reaches a result. */
static tensor *evaluate_node(scope *s, const network *net, const struct node *node, tensor **inputs,
                             struct forward_options options)
{
    tensor *x = inputs[0];
    switch (node->operation) {
    case OP_INPUT: break;
    case OP_CONV:
        return t_conv2d(s, x, get_parameter(net, node->weight), get_parameter(net, node->bias),
                        node->window, node->groups);
    case OP_BATCH_NORM: return run_batch_norm(s, net, node, x, ACT_NONE, options);
    case OP_LAYER_NORM:
        return t_layer_norm(s, x, get_parameter(net, node->weight), get_parameter(net, node->bias),
                            node->epsilon);
    case OP_ACTIVATION:
        x = t_activate(s, x, node->activation);
        return options.guided && node->activation != ACT_SIGMOID ? t_rectify_gradient(s, x) : x;
    case OP_ADD: return t_add(s, x, inputs[1]);
    case OP_MULTIPLY: return t_mul(s, x, inputs[1]);
    case OP_CONCAT: return t_cat(s, inputs, node->input_count, 1);
    case OP_MAX_POOL: return t_max_pool2d(s, x, node->window);
    case OP_AVERAGE_POOL: return t_avg_pool2d(s, x, node->window);
    case OP_GLOBAL_AVERAGE: return t_global_avg_pool(s, x);
    case OP_UPSAMPLE: return t_upsample_nearest(s, x, 2);
    case OP_DROPOUT: return t_dropout(s, x, options.training ? node->drop_rate : 0);
    case OP_REVERSE_GRADIENT: return t_sub(s, t_mul_scalar(s, t_detach(s, x), 2), x);
    case OP_MEAN: return t_mean_dim(s, x, node->axis);
    case OP_MAX: return t_amax(s, x, node->axis);
    case OP_TRANSPOSE: return t_transpose(s, x, AXIS_CHANNELS, node->axis);
    case OP_GAIN: return t_mul(s, x, get_parameter(net, node->weight));
    case OP_REFLECTION_PAD: return t_reflection_pad2d(s, x, 1);
    case OP_CRISS_CROSS: return t_criss_cross(s, inputs[1], inputs[2], x);
    case OP_ADAIN: return t_adain(s, x);
    }
    return NULL;
}

/* The activation that is the only user of batch norm `node` and can be fused into it, or NULL. */
static const struct node *find_fused_activation(const graph *g, const struct node *node,
                                                const int *use_counts)
{
    if (node->operation != OP_BATCH_NORM || use_counts[node->index] != 1 ||
        (guint)node->index + 1 == g->nodes->len)
        return NULL;
    const struct node *next = g->nodes->pdata[node->index + 1];
    bool is_user = next->operation == OP_ACTIVATION && next->inputs[0] == node;
    return is_user && use_counts[next->index] ? next : NULL;
}

void network_forward(scope *s, const network *net, tensor *const *inputs,
                     struct forward_options options, tensor *outputs[GRAPH_MAX_OUTPUTS])
{
    const graph *g = net->graph;
    g_autofree int *use_counts = graph_count_uses(g, options.outputs);
    g_autofree tensor **values = g_new0(tensor *, g->nodes->len);
    for (int i = 0; i < g->input_count; i++) {
        values[g->inputs[i].node->index] = inputs[i];
        use_counts[g->inputs[i].node->index]++; /* the caller owns it, so it is never released */
    }
    for (guint i = 0; i < g->nodes->len; i++) {
        const struct node *node = g->nodes->pdata[i];
        if (node->operation == OP_INPUT || !use_counts[i] || values[i])
            continue;
        if (options.precomputed && options.precomputed->is_computed[i]) {
            values[i] = options.precomputed->values[i];
            continue;
        }
        tensor *operands[NODE_MAX_INPUTS] = {0};
        for (int j = 0; j < node->input_count; j++)
            operands[j] = values[node->inputs[j]->index];
        const struct node *fused =
            options.training ? find_fused_activation(g, node, use_counts) : NULL;
        if (fused)
            values[fused->index] =
                run_batch_norm(s, net, node, operands[0], fused->activation, options);
        else
            values[i] = evaluate_node(s, net, node, operands, options);
        for (int j = 0; j < node->input_count; j++)
            if (--use_counts[node->inputs[j]->index] == 0)
                t_release(operands[j]);
    }

    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++) {
        bool is_requested = g->outputs[i] && options.outputs & 1U << i;
        outputs[i] = is_requested ? t_to_float(s, values[g->outputs[i]->index]) : NULL;
    }
}
