#include "nn/compiled/convolution.h"

#include <dnnl_debug.h>

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(dnnl_memory_desc_t, dnnl_memory_desc_destroy, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(dnnl_memory_t, dnnl_memory_destroy, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(dnnl_post_ops_t, dnnl_post_ops_destroy, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(dnnl_primitive_attr_t, dnnl_primitive_attr_destroy, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(dnnl_primitive_desc_t, dnnl_primitive_desc_destroy, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(dnnl_primitive_t, dnnl_primitive_destroy, NULL)

bool onednn_check(dnnl_status_t status, GError **error)
{
    return status == dnnl_success ||
           fail(error, ERROR_INTERNAL, "oneDNN failed: %s", dnnl_status2str(status));
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!onednn_check(call, error))                                                            \
            return false;                                                                          \
    } while (0)

bool weight_store_init(struct weight_store *store, const struct compiled_graph *compiled,
                       GError **error)
{
    *store = (struct weight_store){.compiled = compiled,
                                   .packed = g_new0(GSList *, compiled->ops->len),
                                   .int8 = g_new0(struct int8_weights, compiled->ops->len)};
    g_mutex_init(&store->lock);
    return onednn_check(dnnl_engine_create(&store->cpu, dnnl_cpu, 0), error);
}

void weight_store_clear(struct weight_store *store)
{
    for (guint i = 0; i < store->compiled->ops->len; i++) {
        for (GSList *at = store->packed[i]; at; at = at->next)
            dnnl_memory_destroy(at->data);
        g_slist_free(store->packed[i]);
        g_free(store->int8[i].scale);
        g_free(store->int8[i].shift);
    }
    g_free(store->int8);
    g_free((void *)store->packed);
    dnnl_engine_destroy(store->cpu);
    g_mutex_clear(&store->lock);
}

static bool is_int8(const struct fused_op *op)
{
    return op->inputs[0]->quant.scale != NULL;
}

/* The describe functions return NULL on failure, which the next call to oneDNN reports. */

static dnnl_memory_desc_t describe_memory(struct shape shape, dnnl_data_type_t type,
                                          dnnl_format_tag_t order)
{
    dnnl_memory_desc_t desc = NULL;
    dnnl_dims_t dims = {0};
    memcpy(dims, shape.sizes, sizeof shape.sizes);
    dnnl_memory_desc_create_with_tag(&desc, shape.rank, dims, type, order);
    return desc;
}

static dnnl_memory_desc_t describe_view(struct view view)
{
    return describe_memory(SHAPE(1, view.channels, view.height, view.width),
                           view.quant.scale ? dnnl_u8 : dnnl_f32, dnnl_nhwc);
}

/* As the graph stores them, or else in the primitive's preferred layout. */
static dnnl_memory_desc_t describe_weights(const struct fused_op *op, bool as_stored)
{
    const int64_t *size = op->node->weight->shape.sizes;
    int groups = op->node->groups;
    if (groups > 1)
        return describe_memory(SHAPE(groups, size[0] / groups, size[1], size[2], size[3]), dnnl_f32,
                               as_stored ? dnnl_goihw : dnnl_format_tag_any);
    return describe_memory(op->node->weight->shape, is_int8(op) ? dnnl_s8 : dnnl_f32,
                           as_stored ? dnnl_oihw : dnnl_format_tag_any);
}

static void *create_plain_weights(struct weight_store *store, const struct fused_op *op)
{
    if (!is_int8(op))
        return compiled_graph_fold_weights(store->compiled, op);
    struct int8_weights created = quantize_weights(store->compiled, op);
    if (store->int8[op->index].scale) { /* other plans point to the first, which are the same */
        g_free(created.scale);
        g_free(created.shift);
    } else {
        for (int c = 0; op->quant.scale && c < op->node->channels; c++) {
            created.scale[c] *= op->quant.inverse[c];
            created.shift[c] *= op->quant.inverse[c];
        }
        store->int8[op->index] = (struct int8_weights){NULL, created.scale, created.shift};
    }
    return created.conv_weights;
}

static bool pack_weights(struct weight_store *store, const struct fused_op *op,
                         const_dnnl_memory_desc_t layout, dnnl_stream_t stream,
                         dnnl_memory_t *result, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    for (GSList *at = store->packed[op->index]; at; at = at->next) {
        const_dnnl_memory_desc_t packed_layout;
        TRY(dnnl_memory_get_memory_desc(at->data, &packed_layout));
        if (dnnl_memory_desc_equal(packed_layout, layout)) {
            *result = at->data;
            return true;
        }
    }

    g_autofree void *conv_weights = create_plain_weights(store, op);
    g_auto(dnnl_memory_desc_t) stored = describe_weights(op, true);
    g_auto(dnnl_memory_t) from = NULL, to = NULL;
    g_auto(dnnl_primitive_desc_t) desc = NULL;
    g_auto(dnnl_primitive_t) reorder = NULL;
    TRY(dnnl_memory_create(&from, stored, store->cpu, conv_weights));
    TRY(dnnl_memory_create(&to, layout, store->cpu, DNNL_MEMORY_ALLOCATE));
    TRY(dnnl_reorder_primitive_desc_create(&desc, stored, store->cpu, layout, store->cpu, NULL));
    TRY(dnnl_primitive_create(&reorder, desc));
    TRY(dnnl_primitive_execute(reorder, stream, 2,
                               (dnnl_exec_arg_t[]){{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}));
    *result = g_steal_pointer(&to);
    store->packed[op->index] = g_slist_prepend(store->packed[op->index], *result);
    return true;
}

static dnnl_status_t bind_argument(struct convolution *conv, dnnl_engine_t cpu, int role,
                                   const_dnnl_memory_desc_t desc, const void *data)
{
    dnnl_exec_arg_t *argument = &conv->arguments[conv->argument_count++];
    argument->arg = role;
    return dnnl_memory_create(&argument->memory, desc, cpu, (void *)data);
}

static bool set_post_ops(struct convolution *conv, dnnl_engine_t cpu, const struct fused_op *op,
                         struct view residual, dnnl_primitive_attr_t attributes, GError **error)
{
    g_auto(dnnl_post_ops_t) ops = NULL;
    TRY(dnnl_post_ops_create(&ops));
    if (op->residual) {
        g_auto(dnnl_memory_desc_t) desc = describe_view(residual);
        TRY(dnnl_post_ops_append_binary(ops, dnnl_binary_add, desc));
        TRY(bind_argument(conv, cpu, DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, desc,
                          residual.values));
    }
    if (op->activation == ACT_RELU)
        TRY(dnnl_post_ops_append_eltwise(ops, dnnl_eltwise_relu, 0, 0));
    TRY(dnnl_primitive_attr_set_post_ops(attributes, ops));
    return true;
}

static bool set_zero_point(struct convolution *conv, dnnl_engine_t cpu,
                           dnnl_primitive_attr_t attributes, int role,
                           const struct quant_params *quant, GError **error)
{
    if (!quant->zero_point)
        return true;
    g_auto(dnnl_memory_desc_t) desc = describe_memory(SHAPE(1), dnnl_s32, dnnl_a);
    TRY(dnnl_primitive_attr_set_zero_points_mask(attributes, role, 0));
    TRY(bind_argument(conv, cpu, DNNL_ARG_ATTR_ZERO_POINTS | role, desc, &quant->zero_point));
    return true;
}

static bool describe_primitive(dnnl_primitive_desc_t *desc, struct convolution *conv,
                               dnnl_engine_t cpu, const struct fused_op *op,
                               struct convolution_views views, GError **error)
{
    g_auto(dnnl_primitive_attr_t) attributes = NULL;
    TRY(dnnl_primitive_attr_create(&attributes));
    TRY(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    if (is_int8(op))
        TRY(dnnl_primitive_attr_set_scales_mask(attributes, DNNL_ARG_WEIGHTS, 1));
    if (!set_post_ops(conv, cpu, op, views.residual, attributes, error) ||
        !set_zero_point(conv, cpu, attributes, DNNL_ARG_SRC, &op->inputs[0]->quant, error) ||
        !set_zero_point(conv, cpu, attributes, DNNL_ARG_DST, &op->quant, error))
        return false;

    g_auto(dnnl_memory_desc_t) in = describe_view(views.in), out = describe_view(views.out);
    g_auto(dnnl_memory_desc_t) conv_weights = describe_weights(op, false);
    g_auto(dnnl_memory_desc_t) bias = describe_memory(SHAPE(views.out.channels), dnnl_f32, dnnl_a);
    struct window window = op->node->window;
    dnnl_dims_t stride = {window.stride, window.stride}, padding = {window.padding, window.padding};
    dnnl_dims_t dilation = {window.dilation - 1, window.dilation - 1};
    TRY(dnnl_convolution_forward_primitive_desc_create(
        desc, cpu, dnnl_forward_inference, dnnl_convolution_direct, in, conv_weights, bias, out,
        stride, dilation, padding, padding, attributes));
    return true;
}

bool convolution_lacks_int8_kernel(dnnl_engine_t cpu, const struct fused_op *op,
                                   struct convolution_views views)
{
    if (!op_uses_onednn(op) || !is_int8(op))
        return false;
    struct convolution conv = {.argument_count = 1}; /* without weights */
    g_auto(dnnl_primitive_desc_t) desc = NULL;
    const char *implementation = NULL;
    if (describe_primitive(&desc, &conv, cpu, op, views, NULL))
        dnnl_primitive_desc_query(desc, dnnl_query_impl_info_str, 0, (void *)&implementation);
    convolution_clear(&conv);
    return !implementation || strstr(implementation, "ref");
}

bool convolution_init(struct convolution *conv, struct weight_store *store,
                      const struct fused_op *op, struct convolution_views views,
                      dnnl_stream_t stream, GError **error)
{
    conv->arguments[conv->argument_count++].arg = DNNL_ARG_WEIGHTS;
    g_auto(dnnl_primitive_desc_t) desc = NULL;
    if (!describe_primitive(&desc, conv, store->cpu, op, views, error) ||
        !pack_weights(store, op, dnnl_primitive_desc_query_md(desc, dnnl_query_weights_md, 0),
                      stream, &conv->arguments[0].memory, error))
        return false;
    TRY(dnnl_primitive_create(&conv->primitive, desc));

    const_dnnl_memory_desc_t in = dnnl_primitive_desc_query_md(desc, dnnl_query_src_md, 0);
    const_dnnl_memory_desc_t out = dnnl_primitive_desc_query_md(desc, dnnl_query_dst_md, 0);
    const_dnnl_memory_desc_t bias = dnnl_primitive_desc_query_md(desc, dnnl_query_weights_md, 1);
    const_dnnl_memory_desc_t scratch =
        dnnl_primitive_desc_query_md(desc, dnnl_query_scratchpad_md, 0);
    const struct int8_weights *int8 = &store->int8[op->index];
    TRY(bind_argument(conv, store->cpu, DNNL_ARG_SRC, in, views.in.values));
    TRY(bind_argument(conv, store->cpu, DNNL_ARG_DST, out, views.out.values));
    TRY(bind_argument(conv, store->cpu, DNNL_ARG_BIAS, bias,
                      is_int8(op) ? int8->shift : op->shift));
    if (is_int8(op))
        TRY(bind_argument(conv, store->cpu, DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, bias,
                          int8->scale));
    TRY(bind_argument(conv, store->cpu, DNNL_ARG_SCRATCHPAD, scratch, DNNL_MEMORY_NONE));
    conv->scratch = conv->arguments[conv->argument_count - 1].memory;
    conv->scratch_bytes = dnnl_memory_desc_get_size(scratch);
    return true;
}

bool convolution_run(const struct convolution *conv, dnnl_stream_t stream, void *scratch,
                     GError **error)
{
    TRY(dnnl_memory_set_data_handle(conv->scratch, scratch));
    TRY(dnnl_primitive_execute(conv->primitive, stream, conv->argument_count, conv->arguments));
    return true;
}

void convolution_clear(struct convolution *conv)
{
    for (int i = 1; i < conv->argument_count; i++)
        dnnl_memory_destroy(conv->arguments[i].memory);
    dnnl_primitive_destroy(conv->primitive);
}
