#include "nn/compiled/compiled_graph.h"

#include "nn/compiled/direct_convolution.h"
#include "nn/compiled/quantization.h"

#include <math.h>

void *compiled_graph_allocate(struct compiled_graph *compiled, gsize bytes)
{
    g_ptr_array_add(compiled->allocations, g_malloc0(bytes));
    return compiled->allocations->pdata[compiled->allocations->len - 1];
}

bool op_is_dense_conv(const struct fused_op *op)
{
    const struct node *node = op->node;
    if (node->operation != OP_CONV)
        return false;
    bool is_depthwise = node->groups > 1 && node->groups == node->channels &&
                        node->groups == node->inputs[0]->channels;
    bool fits_depthwise_kernel =
        node->window.stride <= DEPTHWISE_MAX_STRIDE &&
        get_effective_kernel_size(node->window) <= DEPTHWISE_MAX_KERNEL_SIZE;
    return !(is_depthwise && fits_depthwise_kernel);
}

bool op_uses_onednn(const struct fused_op *op)
{
    return op_is_dense_conv(op) && !op->is_direct;
}

/*
 * Fuses `node`, the only use of `op`, into it if possible. Only ReLU is fused into a oneDNN
 * convolution: our sigmoid is faster than oneDNN's, even as a second pass.
 */
static bool fuse_node(struct fused_op *op, const struct node *node, struct fused_op *other_operand)
{
    bool is_conv = op->node->operation == OP_CONV;
    bool has_no_epilogue = !op->activation && !op->residual;
    bool can_fuse_activation = op_uses_onednn(op) ? node->activation == ACT_RELU
                                                  : is_conv || op->node->operation == OP_BATCH_NORM;
    if (node->operation == OP_BATCH_NORM && is_conv && !op->norm && has_no_epilogue)
        op->norm = node;
    else if (node->operation == OP_ACTIVATION && can_fuse_activation && !op->activation)
        op->activation = node->activation;
    else if (node->operation == OP_ADD && op_is_dense_conv(op) && has_no_epilogue &&
             node->inputs[0]->pooled == node->inputs[1]->pooled)
        op->residual = other_operand;
    else
        return false;
    return true;
}

static bool is_identity(const struct node *node)
{
    return node->operation == OP_DROPOUT || node->operation == OP_REVERSE_GRADIENT;
}

static const struct node *skip_identities(const struct node *node)
{
    while (is_identity(node))
        node = node->inputs[0];
    return node;
}

/* Counts only uses that lead to an output. An identity's uses count for its input too. */
static int *count_uses(const graph *g)
{
    int *use_counts = graph_count_uses(g, ~0U);
    for (guint i = g->nodes->len; i-- > 0;) {
        const struct node *node = g->nodes->pdata[i];
        if (is_identity(node) && use_counts[i])
            use_counts[node->inputs[0]->index] += use_counts[i] - 1;
    }
    return use_counts;
}

static struct fused_op *steal_op(GPtrArray *ops, const struct fused_op *op)
{
    guint index = 0;
    g_ptr_array_find(ops, op, &index);
    return g_ptr_array_steal_index(ops, index);
}

static struct fused_op *add_op(GPtrArray *ops, const struct node *node, struct fused_op **producers,
                               const int *use_counts, struct compile_options options)
{
    struct fused_op created = {.node = node};
    created.is_direct =
        options.direct_convolutions && op_is_dense_conv(&created) && node->groups == 1;
    for (int i = 0; i < node->input_count; i++)
        created.inputs[i] = producers[node->inputs[i]->index];
    if (is_identity(node))
        return created.inputs[0];

    for (int i = 0; i < MIN(node->input_count, 2); i++) {
        struct fused_op *op = created.inputs[i];
        if (!op || use_counts[skip_identities(node->inputs[i])->index] != 1 ||
            !fuse_node(op, node, created.inputs[1 - i]))
            continue;
        /* Moves it to the end, after any residual that it now reads. */
        g_ptr_array_add(ops, steal_op(ops, op));
        return op;
    }
    if (node->operation == OP_BATCH_NORM)
        created.norm = node;
    created.activation = node->activation;
    g_ptr_array_add(ops, g_memdup2(&created, sizeof created));
    return ops->pdata[ops->len - 1];
}

static float *load_parameter(const struct compiled_graph *compiled,
                             const struct parameter *parameter)
{
    return weight_to_floats(weights_find(compiled->values, parameter->name));
}

static void fold_norm(struct compiled_graph *compiled, struct fused_op *op)
{
    const struct node *node = op->node, *norm = op->norm;
    bool is_layer_norm = node->operation == OP_LAYER_NORM;
    if (node->operation != OP_CONV && !is_layer_norm && !norm)
        return;
    op->scale = compiled_graph_allocate(compiled, (node->channels + LANES) * sizeof(float));
    op->shift = compiled_graph_allocate(compiled, (node->channels + LANES) * sizeof(float));
    g_autofree float *node_weight = is_layer_norm ? load_parameter(compiled, node->weight) : NULL;
    g_autofree float *node_bias =
        node != norm && node->bias ? load_parameter(compiled, node->bias) : NULL;
    for (int c = 0; c < node->channels; c++) {
        op->scale[c] = node_weight ? node_weight[c] : 1;
        op->shift[c] = node_bias ? node_bias[c] : 0;
    }
    if (!norm)
        return;
    g_autofree float *gain = load_parameter(compiled, norm->weight),
                     *bias = load_parameter(compiled, norm->bias);
    g_autofree float *mean = load_parameter(compiled, norm->mean);
    g_autofree float *variance = load_parameter(compiled, norm->variance);
    for (int c = 0; c < node->channels; c++) {
        op->scale[c] = gain[c] / sqrtf(variance[c] + norm->epsilon);
        op->shift[c] = (op->shift[c] - mean[c]) * op->scale[c] + bias[c];
    }
}

static void interleave_weights(struct compiled_graph *compiled, struct fused_op *op)
{
    gsize channels = (gsize)op->node->channels;
    gsize area = shape_numel(op->node->weight->shape) / channels;
    g_autofree float *conv_weights = load_parameter(compiled, op->node->weight);
    op->depthwise_weights =
        compiled_graph_allocate(compiled, (channels + LANES) * area * sizeof(float));
    for (gsize c = 0; c < channels; c++)
        for (gsize tap = 0; tap < area; tap++)
            op->depthwise_weights[(c / LANES * area + tap) * LANES + c % LANES] =
                conv_weights[c * area + tap];
}

static void assign_concat_parents(GPtrArray *ops)
{
    /* Callers and oneDNN need contiguous maps, and so does the input of a direct convolution. */
    g_autofree bool *needs_own_buffer = g_new0(bool, ops->len);
    for (guint i = 0; i < ops->len; i++) {
        const struct fused_op *op = ops->pdata[i];
        needs_own_buffer[i] = op->is_output || op->node->operation == OP_INPUT;
        if (op_is_dense_conv(op))
            needs_own_buffer[op->inputs[0]->index] = true;
        needs_own_buffer[i] |= op_uses_onednn(op);
        if (op->residual && op_uses_onednn(op))
            needs_own_buffer[op->residual->index] = true;
    }
    for (guint i = 0; i < ops->len; i++) {
        struct fused_op *op = ops->pdata[i];
        int channel = 0;
        for (int j = 0; op->node->operation == OP_CONCAT && j < op->node->input_count; j++) {
            struct fused_op *part = op->inputs[j];
            if (!needs_own_buffer[part->index] && !part->concat_parent &&
                part->quant.scale == quant_offset_channels(op->quant, channel).scale) {
                part->concat_parent = op;
                part->concat_offset = channel;
            }
            channel += part->node->channels;
        }
    }
}

void compiled_graph_init(struct compiled_graph *compiled, graph *g, weights *values,
                         struct compile_options options)
{
    *compiled = (struct compiled_graph){.ops = g_ptr_array_new_with_free_func(g_free),
                                        .graph = graph_ref(g),
                                        .values = weights_ref(values),
                                        .allocations = g_ptr_array_new_with_free_func(g_free)};
    g_autofree int *use_counts = count_uses(g);
    g_autofree struct fused_op **producers = g_new0(struct fused_op *, g->nodes->len);
    for (guint i = 0; i < g->nodes->len; i++)
        if (use_counts[i] || ((const struct node *)g->nodes->pdata[i])->operation == OP_INPUT)
            producers[i] =
                add_op(compiled->ops, g->nodes->pdata[i], producers, use_counts, options);

    for (int i = 0; i < g->input_count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): an input is one of the nodes */
        compiled->inputs[i] = producers[g->inputs[i].node->index];
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++) {
        if (g->outputs[i]) {
            /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): an output is one of the nodes */
            compiled->outputs[i] = producers[g->outputs[i]->index];
            compiled->outputs[i]->is_output = true;
        }
    }
    for (guint i = 0; i < compiled->ops->len; i++) {
        struct fused_op *op = compiled->ops->pdata[i];
        op->index = (int)i;
        fold_norm(compiled, op);
        if (op->node->operation == OP_CONV && !op_is_dense_conv(op))
            interleave_weights(compiled, op);
    }
    if (options.int8)
        assign_quant_params(compiled);
    assign_concat_parents(compiled->ops);
    for (guint i = 0; i < compiled->ops->len; i++) {
        struct fused_op *op = compiled->ops->pdata[i];
        op->direct = op->is_direct ? direct_convolution_new(compiled, op) : NULL;
    }
}

void compiled_graph_clear(struct compiled_graph *compiled)
{
    for (guint i = 0; i < compiled->ops->len; i++)
        g_clear_pointer(&((struct fused_op *)compiled->ops->pdata[i])->direct,
                        direct_convolution_free);
    g_ptr_array_unref(compiled->ops);
    g_ptr_array_unref(compiled->allocations);
    graph_unref(compiled->graph);
    weights_unref(compiled->values);
}

float *compiled_graph_fold_weights(const struct compiled_graph *compiled, const struct fused_op *op)
{
    float *conv_weights = load_parameter(compiled, op->node->weight);
    gsize length = shape_numel(op->node->weight->shape) / (gsize)op->node->channels;
    for (gsize c = 0; c < (gsize)op->node->channels; c++)
        for (gsize i = 0; i < length; i++)
            conv_weights[c * length + i] *= op->scale[c];
    return conv_weights;
}
