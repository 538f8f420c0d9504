#include "nn/torch/cuda_graph_cache.h"

#include "base/lru_cache.h"

/* A capture costs about as much as a few forward passes, and its kernels must have run before. */
enum { RUNS_BEFORE_CAPTURE = 8, MAX_ENTRIES = 32 };

/* Forward passes with equal `shape` and `options` launch the same kernels. It is its own key. */
struct entry {
    const network *net;
    struct shape shape; /* [N,H,W] of the images, which determines that of every input */
    struct forward_options options;
    int run_count;
    cuda_graph *captured; /* NULL until RUNS_BEFORE_CAPTURE */
};

struct cuda_graph_cache {
    const network *net;
    struct lru_cache *entries;
    struct entry *latest;
};

static guint hash_entry(const void *pointer)
{
    const struct entry *entry = pointer;
    return (guint)shape_numel(entry->shape);
}

static gboolean entries_equal(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return shape_equal(a->shape, b->shape) && a->options.outputs == b->options.outputs &&
           a->options.training == b->options.training && a->options.guided == b->options.guided &&
           a->options.min_momentum == b->options.min_momentum;
}

static void free_entry(void *pointer)
{
    struct entry *entry = pointer;
    cuda_graph_free(entry->captured);
    g_free(entry);
}

cuda_graph_cache *cuda_graph_cache_new(const network *net)
{
    cuda_graph_cache *cache = g_new0(cuda_graph_cache, 1);
    cache->net = net;
    cache->entries = lru_cache_new((struct lru_cache_config){.capacity = MAX_ENTRIES,
                                                             .hash_key = hash_entry,
                                                             .keys_equal = entries_equal,
                                                             .free_value = free_entry});
    return cache;
}

void cuda_graph_cache_free(cuda_graph_cache *cache)
{
    lru_cache_free(cache->entries);
    g_free(cache);
}

static struct entry *get_or_add_entry(cuda_graph_cache *cache, struct entry key)
{
    struct entry *entry = lru_cache_get(cache->entries, &key);
    if (!entry) {
        entry = g_memdup2(&key, sizeof key);
        lru_cache_put(cache->entries, entry, entry, 1);
    }
    return entry;
}

static void run_entry(scope *s, void *context, tensor *const *inputs, tensor **outputs)
{
    const struct entry *entry = context;
    network_forward(s, entry->net, inputs, entry->options, outputs);
}

static cuda_graph *capture_entry(scope *s, struct entry *entry, tensor *const *inputs)
{
    const graph *g = entry->net->graph;
    struct tensor_function function = {.run = run_entry,
                                       .context = entry,
                                       .input_count = g->input_count,
                                       .output_count = GRAPH_MAX_OUTPUTS,
                                       .parameters = entry->net->parameters,
                                       .parameter_count = (int)g->parameters->len};
    return cuda_graph_capture(s, function, inputs);
}

void cuda_graph_cache_forward(scope *s, cuda_graph_cache *cache, tensor *const *inputs,
                              struct forward_options options, tensor *outputs[GRAPH_MAX_OUTPUTS])
{
    struct shape shape = SHAPE(t_size(inputs[0], 0), t_size(inputs[0], 2), t_size(inputs[0], 3));
    struct entry *entry = get_or_add_entry(
        cache, (struct entry){.net = cache->net, .shape = shape, .options = options});
    cache->latest = entry;
    if (device_is_gpu() && !entry->captured && entry->run_count++ == RUNS_BEFORE_CAPTURE)
        entry->captured = capture_entry(s, entry, inputs);
    memset((void *)outputs, 0, GRAPH_MAX_OUTPUTS * sizeof *outputs);
    if (entry->captured)
        cuda_graph_replay(s, entry->captured, inputs, outputs);
    else
        network_forward(s, cache->net, inputs, options, outputs);
}

void cuda_graph_cache_backward(scope *s, cuda_graph_cache *cache, tensor *loss)
{
    t_backward(s, loss);
    if (cache->latest->captured)
        cuda_graph_replay_backward(s, cache->latest->captured);
}
