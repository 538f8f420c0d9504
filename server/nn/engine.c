#include "nn/engine.h"

#include "base/settings.h"
#include "base/stopwatch.h"

enum engine_kind engine_get_default_kind(void)
{
    if (device_is_gpu() || g_str_equal(settings.engine, "torch"))
        return ENGINE_TORCH;
    return g_str_equal(settings.precision, "fp32") ? ENGINE_COMPILED_FLOAT : ENGINE_COMPILED;
}

int engine_get_batch_limit(void)
{
    enum { GPU_BATCH = 16 };
    if (engine_get_default_kind() != ENGINE_TORCH)
        return 1;
    if (settings.batch)
        return settings.batch;
    return device_is_gpu() ? GPU_BATCH : 1;
}

engine *engine_new(G_GNUC_UNUSED enum engine_kind kind, graph *g, weights *values, GError **error)
{
#ifdef HAVE_ONEDNN
    if (kind != ENGINE_TORCH && compiled_engine_can_run(g))
        return compiled_engine_new(g, values, kind == ENGINE_COMPILED, error);
#endif
    return torch_engine_new(g, values, error);
}

void engine_free(engine *e)
{
    e->destroy(e);
}

inference_context *inference_begin(engine *e, int height, int width, GError **error)
{
    return e->begin(e, height, width, error);
}

bool inference_get_output(inference_context *context, int index, struct feature_map *map,
                          GError **error)
{
    gint64 start = g_get_monotonic_time();
    bool done = context->engine->get_output(context, index, map, error);
    stopwatch_add(STAGE_NETWORK, start);
    return done;
}

void inference_end(inference_context *context)
{
    context->engine->end(context);
}
