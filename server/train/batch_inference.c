#include "train/batch_inference.h"

#include "base/parallel.h"

struct batch_job {
    engine *engine;
    const graph *graph;
    struct image_batch images;
    GMutex lock; /* guards the allocation of `values`, whose size the first image gives */
    struct feature_map shapes[GRAPH_MAX_OUTPUTS];
    float *values[GRAPH_MAX_OUTPUTS]; /* [count,H,W,C] */
};

static void store_output(struct batch_job *job, int output, guint index, struct feature_map map)
{
    gsize length = (gsize)map.height * map.width * map.channels;
    g_mutex_lock(&job->lock);
    job->shapes[output] = map;
    if (!job->values[output])
        job->values[output] = g_new(float, job->images.count *length);
    g_mutex_unlock(&job->lock);
    memcpy(job->values[output] + index * length, map.values, length * sizeof *map.values);
}

static bool infer_image(void *pointer, guint index, GError **error)
{
    struct batch_job *job = pointer;
    int size = job->images.size;
    g_autoptr(inference_context) context = inference_begin(job->engine, size, size, error);
    if (!context)
        return false;
    gsize length = (gsize)size * size * 3;
    memcpy(context->inputs[0], job->images.values + index * length, length * sizeof(float));
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++) {
        if (!job->graph->outputs[i])
            continue;
        struct feature_map map;
        if (!inference_get_output(context, i, &map, error))
            return false;
        store_output(job, i, index, map);
    }
    return true;
}

bool infer_batch(scope *s, engine *e, const graph *g, struct image_batch images,
                 tensor *outputs[GRAPH_MAX_OUTPUTS], GError **error)
{
    struct batch_job job = {.engine = e, .graph = g, .images = images};
    bool is_done = parallel_for((guint)images.count, infer_image, &job, error);
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++) {
        g_autofree float *values = job.values[i];
        struct feature_map map = job.shapes[i];
        struct shape shape = SHAPE(images.count, map.height, map.width, map.channels);
        outputs[i] = is_done && values ? t_from_channels_last(s, values, shape) : NULL;
    }
    return is_done;
}
