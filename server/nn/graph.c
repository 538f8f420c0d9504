#include "nn/graph.h"

#include <math.h>

static void parameter_free(void *pointer)
{
    struct parameter *parameter = pointer;
    g_free(parameter->initial);
    g_strfreev(parameter->row_names);
    g_free(parameter);
}

static struct parameter *add_parameter(graph *g, const char *layer, const char *suffix,
                                       struct parameter parameter)
{
    parameter.index = (int)g->parameters->len;
    parameter.name = graph_name(g, "%s.%s", layer, suffix);
    parameter.stage = g->stage;
    struct parameter *existing = graph_find_parameter(g, parameter.name);
    if (!existing) {
        existing = g_memdup2(&parameter, sizeof parameter);
        g_ptr_array_add(g->parameters, existing);
        g_hash_table_insert(g->parameters_by_name, (char *)existing->name, existing);
    }
    return existing;
}

struct parameter *graph_find_parameter(const graph *g, const char *name)
{
    return g_hash_table_lookup(g->parameters_by_name, name);
}

/* The new node has its first input's shape until the caller says otherwise. */
static struct node *add_node(graph *g, enum operation operation, struct node *const *inputs,
                             int count)
{
    struct node *node = g_new0(struct node, 1);
    node->index = (int)g->nodes->len;
    node->operation = operation;
    node->input_count = count;
    for (int i = 0; i < count; i++)
        node->inputs[i] = inputs[i];
    node->channels = count ? inputs[0]->channels : 0;
    node->pooled = count && inputs[0]->pooled;
    g_ptr_array_add(g->nodes, node);
    return node;
}

struct node *graph_add_input(graph *g, const char *name, int channels, int stride)
{
    g_assert(g->input_count < GRAPH_MAX_INPUTS);
    struct node *node = add_node(g, OP_INPUT, NULL, 0);
    node->channels = channels;
    g->inputs[g->input_count++] = (struct graph_input){graph_name(g, "%s", name), node, stride};
    return node;
}

int graph_find_input(const graph *g, const char *name)
{
    for (int i = 0; i < g->input_count; i++)
        if (g_str_equal(g->inputs[i].name, name))
            return i;
    return -1;
}

graph *graph_new(void)
{
    graph *g = g_atomic_rc_box_new0(graph);
    g->nodes = g_ptr_array_new_with_free_func(g_free);
    g->parameters = g_ptr_array_new_with_free_func(parameter_free);
    g->names = g_string_chunk_new(4096);
    g->parameters_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g->input = graph_add_input(g, "image", 3, 1);
    return g;
}

graph *graph_ref(graph *g)
{
    return g_atomic_rc_box_acquire(g);
}

static void graph_clear(void *pointer)
{
    graph *g = pointer;
    g_ptr_array_unref(g->nodes);
    g_ptr_array_unref(g->parameters);
    g_hash_table_unref(g->parameters_by_name);
    g_string_chunk_free(g->names);
}

void graph_unref(graph *g)
{
    g_atomic_rc_box_release_full(g, graph_clear);
}

const char *graph_name(graph *g, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(g->names, name);
}

struct node *graph_conv(graph *g, const char *name, struct node *x, struct conv conv)
{
    int kernel = MAX(conv.kernel, 1), dilation = MAX(conv.dilation, 1);
    struct node *node = add_node(g, OP_CONV, &x, 1);
    node->channels = conv.channels;
    node->groups = MAX(conv.groups, 1);
    int padding = conv.padding ? MAX(conv.padding, 0) : (kernel - 1) / 2 * dilation;
    node->window = (struct window){kernel, MAX(conv.stride, 1), padding, dilation};

    int inputs = x->channels / node->groups;
    struct parameter values = {.shape = SHAPE(conv.channels, inputs, kernel, kernel),
                               .trainable = true,
                               .spread = 1 / sqrtf((float)(inputs * kernel * kernel))};
    node->weight = add_parameter(g, name, "weight", values);
    values.shape = SHAPE(conv.channels);
    if (conv.bias)
        node->bias = add_parameter(g, name, "bias", values);
    return node;
}

static struct node *add_norm(graph *g, enum operation operation, const char *name, struct node *x,
                             float epsilon)
{
    struct node *node = add_node(g, operation, &x, 1);
    node->epsilon = epsilon;
    struct parameter values = {.shape = SHAPE(x->channels), .trainable = true, .center = 1};
    node->weight = add_parameter(g, name, "weight", values);
    values.center = 0;
    node->bias = add_parameter(g, name, "bias", values);
    return node;
}

struct node *graph_batch_norm(graph *g, const char *name, struct node *x, struct norm norm)
{
    struct node *node =
        add_norm(g, OP_BATCH_NORM, name, x, norm.epsilon > 0 ? norm.epsilon : 1e-5F);
    node->momentum = norm.momentum > 0 ? norm.momentum : 0.1F;
    struct parameter values = {.shape = SHAPE(x->channels)};
    node->mean = add_parameter(g, name, "running_mean", values);
    values.center = 1;
    node->variance = add_parameter(g, name, "running_var", values);
    return node;
}

struct node *graph_layer_norm(graph *g, const char *name, struct node *x)
{
    return add_norm(g, OP_LAYER_NORM, name, x, 1e-6F);
}

struct node *graph_activate(graph *g, struct node *x, enum activation activation)
{
    if (activation == ACT_NONE)
        return x;
    struct node *node = add_node(g, OP_ACTIVATION, &x, 1);
    node->activation = activation;
    return node;
}

struct node *graph_add(graph *g, struct node *a, struct node *b)
{
    return add_node(g, OP_ADD, (struct node *[]){a, b}, 2);
}

struct node *graph_multiply(graph *g, struct node *a, struct node *b)
{
    return add_node(g, OP_MULTIPLY, (struct node *[]){a, b}, 2);
}

struct node *graph_concat(graph *g, struct node *const *parts, int count)
{
    struct node *node = add_node(g, OP_CONCAT, parts, count);
    for (int i = 1; i < count; i++)
        node->channels += parts[i]->channels;
    return node;
}

struct node *graph_concat2(graph *g, struct node *a, struct node *b)
{
    return graph_concat(g, (struct node *[]){a, b}, 2);
}

struct node *graph_max_pool(graph *g, struct node *x, int kernel, int stride)
{
    struct node *node = add_node(g, OP_MAX_POOL, &x, 1);
    node->window = (struct window){kernel, stride, (kernel - 1) / 2, 1};
    return node;
}

struct node *graph_average_pool(graph *g, struct node *x, int kernel)
{
    struct node *node = add_node(g, OP_AVERAGE_POOL, &x, 1);
    node->window = (struct window){kernel, kernel, 0, 1};
    return node;
}

struct node *graph_global_average(graph *g, struct node *x)
{
    struct node *node = add_node(g, OP_GLOBAL_AVERAGE, &x, 1);
    node->pooled = true;
    return node;
}

struct node *graph_upsample(graph *g, struct node *x)
{
    return add_node(g, OP_UPSAMPLE, &x, 1);
}

struct node *graph_dropout(graph *g, struct node *x, float rate)
{
    struct node *node = add_node(g, OP_DROPOUT, &x, 1);
    node->drop_rate = rate;
    return node;
}

struct node *graph_reverse_gradient(graph *g, struct node *x)
{
    return add_node(g, OP_REVERSE_GRADIENT, &x, 1);
}

struct node *graph_reduce(graph *g, enum operation operation, struct node *x, enum axis axis)
{
    struct node *node = add_node(g, operation, &x, 1);
    node->axis = axis;
    node->channels = axis == AXIS_CHANNELS ? 1 : x->channels;
    return node;
}

struct node *graph_transpose(graph *g, struct node *x, enum axis axis)
{
    struct node *node = add_node(g, OP_TRANSPOSE, &x, 1);
    node->axis = axis;
    return node;
}

struct node *graph_gain(graph *g, const char *name, struct node *x, float value, bool trainable)
{
    struct node *node = add_node(g, OP_GAIN, &x, 1);
    node->weight = add_parameter(
        g, name, "gain",
        (struct parameter){.shape = SHAPE(1), .trainable = trainable, .center = value});
    return node;
}

struct node *graph_reflection_pad(graph *g, struct node *x)
{
    return add_node(g, OP_REFLECTION_PAD, &x, 1);
}

struct node *graph_criss_cross(graph *g, struct node *query, struct node *key, struct node *value)
{
    return add_node(g, OP_CRISS_CROSS, (struct node *[]){value, query, key}, 3);
}

struct node *graph_adain(graph *g, struct node *x)
{
    return add_node(g, OP_ADAIN, &x, 1);
}

static void remove_last_parameter(graph *g)
{
    const struct parameter *parameter = g->parameters->pdata[g->parameters->len - 1];
    g_hash_table_remove(g->parameters_by_name, parameter->name);
    g_ptr_array_remove_index(g->parameters, g->parameters->len - 1);
}

/* A node's weight is the first of its parameters. */
void graph_truncate_after(graph *g, const struct node *last)
{
    while (g->nodes->len > (guint)last->index + 1) {
        const struct node *node = g->nodes->pdata[g->nodes->len - 1];
        while (node->weight && g->parameters->len > (guint)node->weight->index + 1)
            remove_last_parameter(g);
        if (node->weight)
            remove_last_parameter(g);
        if (node->operation == OP_INPUT)
            g->input_count--;
        g_ptr_array_remove_index(g->nodes, g->nodes->len - 1);
    }
}

int *graph_count_uses(const graph *g, unsigned outputs)
{
    int *use_counts = g_new0(int, g->nodes->len);
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++)
        if (g->outputs[i] && outputs & 1U << i)
            use_counts[g->outputs[i]->index]++;
    for (guint i = g->nodes->len; i-- > 0;) {
        const struct node *node = g->nodes->pdata[i];
        for (int j = 0; use_counts[i] && j < node->input_count; j++)
            use_counts[node->inputs[j]->index]++;
    }
    return use_counts;
}
