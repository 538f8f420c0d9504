/*
 * The engine that runs a graph through the shim, as training does. With batching, requests that
 * arrive while one batch runs form the next batch, so no request waits for a batch to fill.
 */
#include "nn/engine.h"
#include "base/settings.h"
#include "nn/torch/cuda_graph_cache.h"

struct torch_engine {
    engine base;
    network *network;
    cuda_graph_cache *cuda_graph_cache; /* the runner's */
};

/* A batch's outputs. Each context in the batch holds a reference. */
struct results {
    struct feature_map maps[GRAPH_MAX_OUTPUTS]; /* the contexts' values are consecutive */
    GError *error;
};

struct torch_context {
    inference_context base;
    int height, width;
    scope *scope;
    tensor *inputs[GRAPH_MAX_INPUTS];
    struct results *results;
    guint batch_index;
    GCond done;
};

/* One thread runs every engine's batches, as LibTorch prepares a GPU's kernels for each thread. */
static struct {
    GMutex lock;
    GCond has_work;
    GQueue queue; /* of contexts, the oldest first */
    bool started;
    int largest_batch;
} runner;

int torch_engine_get_largest_batch(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner.lock);
    return runner.largest_batch;
}

static struct torch_engine *get_engine(const struct torch_context *context)
{
    return (struct torch_engine *)context->base.engine;
}

/* [1,H,W,C], the layout of `base.inputs[index]`. */
static struct shape get_input_shape(const struct torch_context *context, int index)
{
    const struct graph_input *input = &get_engine(context)->network->graph->inputs[index];
    return SHAPE(1, context->height / input->stride, context->width / input->stride,
                 input->node->channels);
}

static struct results *read_results(scope *s, tensor *const *outputs, guint count)
{
    struct results *results = g_atomic_rc_box_new0(struct results);
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++) {
        if (!outputs[i])
            continue;
        tensor *x = t_channels_last(s, t_narrow(s, outputs[i], 0, 0, count));
        int64_t length = count * t_size(x, 1) * t_size(x, 2) * t_size(x, 3);
        float *values = g_new(float, length);
        t_read(s, x, values, length);
        results->maps[i] =
            (struct feature_map){values, (int)t_size(x, 1), (int)t_size(x, 2), (int)t_size(x, 3)};
    }
    scope_check(s, &results->error);
    return results;
}

static void clear_results(void *pointer)
{
    struct results *results = pointer;
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++)
        g_free((void *)results->maps[i].values);
    g_clear_error(&results->error);
}

static struct results *run_batch(struct torch_context *const *contexts, guint count)
{
    /* Each batch size needs its own CUDA graph, so pad to a power of two by repeating samples. */
    guint size = device_is_gpu() ? 1 : count;
    while (size < count)
        size = MIN(2 * size, (guint)engine_get_batch_limit());
    const struct torch_engine *self = get_engine(contexts[0]);
    g_autoptr(scope) s = device_open_scope((struct scope_options){0});
    g_autofree tensor **samples = g_new0(tensor *, size);
    tensor *inputs[GRAPH_MAX_INPUTS], *outputs[GRAPH_MAX_OUTPUTS];
    for (int input = 0; input < self->network->graph->input_count; input++) {
        for (guint i = 0; i < size; i++)
            samples[i] = contexts[i % count]->inputs[input];
        inputs[input] = t_cat(s, samples, (int)size, 0);
    }
    cuda_graph_cache_forward(s, self->cuda_graph_cache, inputs,
                             (struct forward_options){.outputs = ~0U}, outputs);
    return read_results(s, outputs, count);
}

/* Blocks until the queue has a context, and removes it with others of its engine and shape. */
static GPtrArray *dequeue_batch(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner.lock);
    while (!runner.queue.head)
        g_cond_wait(&runner.has_work, &runner.lock);
    const struct torch_context *first = runner.queue.head->data;
    GPtrArray *batch = g_ptr_array_new();
    for (GList *at = runner.queue.head, *next; at && (int)batch->len < engine_get_batch_limit();
         at = next) {
        struct torch_context *context = at->data;
        next = at->next;
        if (context->base.engine == first->base.engine && context->height == first->height &&
            context->width == first->width) {
            g_ptr_array_add(batch, context);
            g_queue_delete_link(&runner.queue, at);
        }
    }
    runner.largest_batch = MAX(runner.largest_batch, (int)batch->len);
    return batch;
}

static void *run_batches(G_GNUC_UNUSED void *unused)
{
    shim_set_thread_count(device_is_gpu() ? 1 : settings.threads);
    for (;;) {
        g_autoptr(GPtrArray) batch = dequeue_batch();
        struct torch_context **contexts = (struct torch_context **)batch->pdata;
        struct results *results = run_batch(contexts, batch->len);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner.lock);
        for (guint i = 0; i < batch->len; i++) {
            contexts[i]->results = i ? g_atomic_rc_box_acquire(results) : results;
            contexts[i]->batch_index = i;
            g_cond_signal(&contexts[i]->done);
        }
    }
    return NULL;
}

static void run_in_batch(struct torch_context *context)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runner.lock);
    if (!runner.started)
        g_thread_unref(g_thread_new("batches", run_batches, NULL));
    runner.started = true;
    g_queue_push_tail(&runner.queue, context);
    g_cond_signal(&runner.has_work);
    while (!context->results)
        g_cond_wait(&context->done, &runner.lock);
}

static void run_network(struct torch_context *context)
{
    const network *net = get_engine(context)->network;
    for (int i = 0; i < net->graph->input_count; i++)
        context->inputs[i] = t_from_channels_last(context->scope, context->base.inputs[i],
                                                  get_input_shape(context, i));
    if (!scope_error(context->scope) && (device_is_gpu() || engine_get_batch_limit() > 1)) {
        run_in_batch(context);
        return;
    }
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    network_forward(context->scope, net, context->inputs, (struct forward_options){.outputs = ~0U},
                    outputs);
    context->results = read_results(context->scope, outputs, 1);
}

static inference_context *begin_inference(engine *self, int height, int width,
                                          G_GNUC_UNUSED GError **error)
{
    struct torch_context *context = g_new(struct torch_context, 1);
    *context = (struct torch_context){.base.engine = self,
                                      .height = height,
                                      .width = width,
                                      .scope = device_open_scope((struct scope_options){0})};
    for (int i = 0; i < get_engine(context)->network->graph->input_count; i++)
        context->base.inputs[i] = g_new(float, shape_numel(get_input_shape(context, i)));
    g_cond_init(&context->done);
    return &context->base;
}

static bool get_output(inference_context *base, int index, struct feature_map *map, GError **error)
{
    struct torch_context *context = (struct torch_context *)base;
    if (!context->results)
        run_network(context);
    if (context->results->error) {
        g_propagate_error(error, g_error_copy(context->results->error));
        return false;
    }
    *map = context->results->maps[index];
    map->values += (gsize)context->batch_index * map->height * map->width * map->channels;
    return true;
}

static void end_inference(inference_context *base)
{
    struct torch_context *context = (struct torch_context *)base;
    if (context->results)
        g_atomic_rc_box_release_full(context->results, clear_results);
    scope_close(context->scope);
    g_cond_clear(&context->done);
    for (int i = 0; i < GRAPH_MAX_INPUTS; i++)
        g_free(base->inputs[i]);
    g_free(context);
}

static void destroy_engine(engine *base)
{
    struct torch_engine *self = (struct torch_engine *)base;
    cuda_graph_cache_free(self->cuda_graph_cache);
    network_free(self->network);
    g_free(self);
}

engine *torch_engine_new(graph *g, const weights *values, GError **error)
{
    network *net = network_new(g, values, (struct frozen_layers){0}, error);
    if (!net)
        return NULL;
    struct torch_engine *self = g_new(struct torch_engine, 1);
    *self = (struct torch_engine){
        {"torch", begin_inference, get_output, NULL, end_inference, destroy_engine},
        net,
        cuda_graph_cache_new(net)};
    return &self->base;
}
