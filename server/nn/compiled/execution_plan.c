#include "nn/compiled/execution_plan.h"

#include "nn/compiled/direct_convolution.h"

#include <omp.h>

static struct view get_view(const execution_plan *plan, const struct fused_op *op)
{
    return op ? plan->layout.views[op->index] : (struct view){0};
}

static struct convolution_views get_convolution_views(const execution_plan *plan,
                                                      const struct fused_op *op)
{
    return (struct convolution_views){get_view(plan, op->inputs[0]), get_view(plan, op),
                                      get_view(plan, op->residual)};
}

bool execution_plan_has_int8_kernels(const struct weight_store *store)
{
    enum { TYPICAL_SIDE = 256 };
    execution_plan plan = {.compiled = store->compiled};
    layout_init(&plan.layout, plan.compiled, TYPICAL_SIDE, TYPICAL_SIDE);
    bool has_kernels = true;
    for (guint i = 0; i < plan.compiled->ops->len && has_kernels; i++) {
        const struct fused_op *op = plan.compiled->ops->pdata[i];
        has_kernels =
            !convolution_lacks_int8_kernel(store->cpu, op, get_convolution_views(&plan, op));
    }
    layout_clear(&plan.layout);
    return has_kernels;
}

execution_plan *execution_plan_new(engine *owner, struct weight_store *packed_weights, int height,
                                   int width, GError **error)
{
    const GPtrArray *ops = packed_weights->compiled->ops;
    g_autoptr(execution_plan) plan = g_new(execution_plan, 1);
    *plan = (execution_plan){.compiled = packed_weights->compiled,
                             .thread_count = omp_get_max_threads(),
                             .convolutions = g_new0(struct convolution, ops->len)};
    layout_init(&plan->layout, plan->compiled, height, width);
    plan->base.engine = owner;
    for (int i = 0; i < plan->compiled->graph->input_count; i++)
        plan->base.inputs[i] = (float *)get_view(plan, plan->compiled->inputs[i]).values;
    if (!onednn_check(dnnl_stream_create(&plan->stream, packed_weights->cpu, dnnl_stream_in_order),
                      error))
        return NULL;

    gsize scratch_bytes = 0;
    for (guint i = 0; i < ops->len; i++) {
        const struct fused_op *op = ops->pdata[i];
        struct convolution_views views = get_convolution_views(plan, op);
        if (op_uses_onednn(op) && !convolution_init(&plan->convolutions[i], packed_weights, op,
                                                    views, plan->stream, error))
            return NULL;
        scratch_bytes = MAX(scratch_bytes, plan->convolutions[i].scratch_bytes);
        if (op->direct)
            plan->thread_scratch_bytes =
                MAX(plan->thread_scratch_bytes, direct_convolution_get_scratch_bytes(op->direct));
    }
    scratch_bytes = MAX(scratch_bytes, plan->thread_count * plan->thread_scratch_bytes);
    plan->scratch = g_aligned_alloc(1, scratch_bytes, ARENA_ALIGNMENT);
    return g_steal_pointer(&plan);
}

void execution_plan_free(execution_plan *plan)
{
    for (guint i = 0; i < plan->compiled->ops->len; i++)
        convolution_clear(&plan->convolutions[i]);
    g_free(plan->convolutions);
    dnnl_stream_destroy(plan->stream);
    g_aligned_free(plan->scratch);
    layout_clear(&plan->layout);
    g_free(plan);
}

/* Copies in the parts that were not computed in place. */
static void concatenate(const execution_plan *plan, const struct fused_op *op,
                        struct row_range rows)
{
    struct view slot = get_view(plan, op);
    for (int i = 0; i < op->node->input_count; i++) {
        struct view part = get_view(plan, op->inputs[i]);
        slot.channels = part.channels;
        if (part.values != slot.values)
            kernel_map(slot, part, (struct epilogue){0}, rows);
        slot.values += part.channels * quant_get_element_size(slot.quant);
        slot.quant = quant_offset_channels(slot.quant, part.channels);
    }
}

/* Whether `op` only quantizes an input that is narrower than a vector, with one scale. */
static bool can_quantize_flat(const struct fused_op *op, struct view in)
{
    if (op->inputs[0]->node->operation != OP_INPUT || op->scale || op->activation ||
        in.channels > LANES || in.width % LANES != 0)
        return false;
    for (int c = 1; c < LANES; c++)
        if (op->quant.scale[c] != op->quant.scale[0])
            return false;
    return true;
}

/* Treats each row as a flat array, since a few channels would leave most of each vector empty. */
static void quantize_flat(struct view out, struct view in, struct row_range rows)
{
    in.width = out.width = in.width * in.channels / LANES;
    in.channels = in.pitch = out.channels = out.pitch = LANES;
    kernel_map(out, in, (struct epilogue){0}, rows);
}

static void run_rows(const execution_plan *plan, const struct fused_op *op, struct row_range rows)
{
    const struct node *node = op->node;
    struct view out = get_view(plan, op), in = get_view(plan, op->inputs[0]);
    struct epilogue epilogue = op_get_epilogue(op);
    switch (node->operation) {
    case OP_CONV:
        kernel_depthwise(out, in, node->window, op->depthwise_weights, epilogue, rows);
        break;
    case OP_BATCH_NORM:
    case OP_ACTIVATION:
        if (can_quantize_flat(op, in))
            quantize_flat(out, in, rows);
        else
            kernel_map(out, in, epilogue, rows);
        break;
    case OP_LAYER_NORM: kernel_layer_norm(out, in, node->epsilon, epilogue, rows); break;
    case OP_ADD:
    case OP_MULTIPLY:
        kernel_combine(out, in, get_view(plan, op->inputs[1]), node->operation, rows);
        break;
    case OP_CONCAT: concatenate(plan, op, rows); break;
    case OP_MAX_POOL: kernel_max_pool(out, in, node->window, rows); break;
    case OP_AVERAGE_POOL:
        kernel_average(out, in, node->window.kernel, node->window.kernel, rows);
        break;
    case OP_GLOBAL_AVERAGE: kernel_average(out, in, in.height, in.width, rows); break;
    case OP_UPSAMPLE: kernel_upsample(out, in, rows); break;
    default: break;
    }
}

static void run_part(const execution_plan *plan, const struct fused_op *op, int index)
{
    int height = get_view(plan, op).height, count = plan->thread_count;
    if (op->direct)
        direct_convolution_run(op->direct, get_convolution_views(plan, op),
                               (struct work_part){index, count},
                               plan->scratch + index * plan->thread_scratch_bytes);
    else
        run_rows(plan, op,
                 (struct row_range){height * index / count, height * (index + 1) / count});
}

static bool run_op(const execution_plan *plan, const struct fused_op *op, GError **error)
{
    if (op_uses_onednn(op))
        return convolution_run(&plan->convolutions[op->index], plan->stream, plan->scratch, error);
    if (plan->thread_count == 1) {
        run_part(plan, op, 0);
        return true;
    }
#pragma omp parallel for num_threads(plan->thread_count)
    for (int i = 0; i < plan->thread_count; i++)
        run_part(plan, op, i);
    return true;
}

bool execution_plan_run(execution_plan *plan, int end, GError **error)
{
    for (; plan->completed_op_count < end; plan->completed_op_count++)
        if (!run_op(plan, plan->compiled->ops->pdata[plan->completed_op_count], error))
            return false;
    return true;
}
