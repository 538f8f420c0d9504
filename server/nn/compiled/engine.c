/* The compiled engine. An inference borrows an idle plan, so a request allocates nothing. */
#include "nn/engine.h"

#include "base/log.h"
#include "base/lru_cache.h"
#include "base/settings.h"
#include "nn/activation_stats.h"
#include "nn/compiled/execution_plan.h"

#include <malloc.h>
#include <omp.h>

/*
 * An engine keeps --plans idle plans for each thread, or fewer when their arenas exceed
 * ARENA_BYTES_PER_PLAN. oneDNN's primitive cache, which the threads share, is sized to match.
 */
enum { ARENA_BYTES_PER_PLAN = 16 * MEGABYTE, CACHED_PRIMITIVES_PER_PLAN = 70 };

struct compiled_engine {
    engine base;
    struct compiled_graph compiled;
    struct weight_store packed_weights;
    gsize idle_bytes_per_thread;
    GMutex lock;                  /* guards `idle_plans` */
    struct lru_cache *idle_plans; /* each is its own key, since several may have one size */
};

struct plan_key {
    int height, width, thread_count;
};

static bool plan_matches(void *value, void *context)
{
    const execution_plan *plan = value;
    const struct plan_key *key = context;
    const struct view *input = &plan->layout.views[0];
    return input->height == key->height && input->width == key->width &&
           plan->thread_count == key->thread_count;
}

static execution_plan *take_idle_plan(struct compiled_engine *self, struct plan_key key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    execution_plan *plan = lru_cache_find(self->idle_plans, plan_matches, &key);
    return plan ? lru_cache_steal(self->idle_plans, plan) : NULL;
}

static inference_context *begin_inference(engine *base, int height, int width, GError **error)
{
    struct compiled_engine *self = (struct compiled_engine *)base;
    execution_plan *plan =
        take_idle_plan(self, (struct plan_key){height, width, omp_get_max_threads()});
    if (!plan)
        plan = execution_plan_new(base, &self->packed_weights, height, width, error);
    return (inference_context *)plan;
}

static bool get_output(inference_context *base, int index, struct feature_map *map, GError **error)
{
    execution_plan *plan = (execution_plan *)base;
    int op = plan->compiled->outputs[index]->index;
    struct view view = plan->layout.views[op];
    *map = (struct feature_map){(float *)view.values, view.height, view.width, view.channels};
    return execution_plan_run(plan, op + 1, error);
}

static bool collect_stats(inference_context *base, weights *stats, int image_index, GError **error)
{
    execution_plan *plan = (execution_plan *)base;
    for (int i = 0; i < (int)plan->compiled->ops->len; i++) {
        const struct fused_op *op = plan->compiled->ops->pdata[i];
        if (!node_supports_int8(op->node))
            continue;
        if (!execution_plan_run(plan, i, error))
            return false;
        struct view in = plan->layout.views[op->inputs[0]->index];
        activation_stats_update(stats, op->node, (float *)in.values, (gsize)in.height * in.width,
                                image_index);
    }
    return true;
}

static void end_inference(inference_context *base)
{
    execution_plan *plan = (execution_plan *)base;
    struct compiled_engine *self = (struct compiled_engine *)base->engine;
    plan->completed_op_count = 0;

    /* The lower bound limits the count; the upper one leaves room for one plan for each thread. */
    gsize cost =
        CLAMP(plan->layout.arena_bytes, (gsize)ARENA_BYTES_PER_PLAN, self->idle_bytes_per_thread);
    g_mutex_lock(&self->lock);
    guint previous_count = lru_cache_get_entry_count(self->idle_plans);
    lru_cache_put(self->idle_plans, plan, plan, cost);
    bool has_evicted = lru_cache_get_entry_count(self->idle_plans) <= previous_count;
    g_mutex_unlock(&self->lock);
    if (has_evicted)
        malloc_trim(0); /* primitives are many small blocks, which free() alone would keep */
}

static void destroy_engine(engine *base)
{
    struct compiled_engine *self = (struct compiled_engine *)base;
    lru_cache_free(self->idle_plans);
    g_mutex_clear(&self->lock);
    weight_store_clear(&self->packed_weights);
    compiled_graph_clear(&self->compiled);
    g_free(self);
}

engine *compiled_engine_new(graph *g, weights *values, bool int8, GError **error)
{
    struct compiled_engine *self = g_new0(struct compiled_engine, 1);
    self->base = (engine){.name = "compiled",
                          .begin = begin_inference,
                          .get_output = get_output,
                          .collect_stats = collect_stats,
                          .end = end_inference,
                          .destroy = destroy_engine};
    self->idle_bytes_per_thread = (gsize)MAX(settings.plans, 1) * ARENA_BYTES_PER_PLAN;
    self->idle_plans = lru_cache_new((struct lru_cache_config){
        .capacity = self->idle_bytes_per_thread * MAX(settings.threads, 1),
        .free_value = (GDestroyNotify)execution_plan_free});
    dnnl_set_primitive_cache_capacity(CACHED_PRIMITIVES_PER_PLAN * settings.plans);
    g_mutex_init(&self->lock);
    /* With VNNI or AVX-512, oneDNN has instructions that our kernels do not use. */
    bool is_avx2 = dnnl_get_effective_cpu_isa() == dnnl_cpu_isa_avx2;
    compiled_graph_init(&self->compiled, g, values,
                        (struct compile_options){.int8 = int8, .direct_convolutions = is_avx2});
    g_autoptr(engine) result = &self->base;
    if (!weight_store_init(&self->packed_weights, &self->compiled, error))
        return NULL;
    if (int8 && !execution_plan_has_int8_kernels(&self->packed_weights)) {
        /* A reference kernel is tens of times slower than an optimized one in float32. */
        log_info("oneDNN has no optimized int8 kernel for a model on this CPU; it runs in fp32");
        return compiled_engine_new(g, values, false, error);
    }
    return g_steal_pointer(&result);
}

bool compiled_engine_can_run(const graph *g)
{
    g_autofree int *use_counts = graph_count_uses(g, ~0U);
    for (guint i = 0; i < g->nodes->len; i++)
        if (use_counts[i] && ((const struct node *)g->nodes->pdata[i])->operation >= OP_MEAN)
            return false;
    return true;
}
