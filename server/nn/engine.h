/*
 * Runs a trained graph on one image at a time. Any number of threads may share an engine. Each
 * begins its own inference context, fills every input, requests outputs and ends the context. An
 * engine holds references to its graph and weights, and must outlive its contexts.
 */
#pragma once

#include "nn/graph.h"

enum engine_kind {
    ENGINE_COMPILED, /* in int8 where the weights have activation statistics */
    ENGINE_COMPILED_FLOAT,
    ENGINE_TORCH,
};

/* [H,W,C] */
struct feature_map {
    const float *values;
    int height, width, channels;
};

typedef struct engine engine;

typedef struct inference_context {
    engine *engine;
    float *inputs[GRAPH_MAX_INPUTS]; /* by input index; each is [H/stride,W/stride,C] */
} inference_context;

struct engine {
    const char *name;
    inference_context *(*begin)(engine *self, int height, int width, GError **error);
    bool (*get_output)(inference_context *context, int index, struct feature_map *map,
                       GError **error);
    /* NULL unless int8 is supported. Runs in float32, and adds to the activation statistics. */
    bool (*collect_stats)(inference_context *context, weights *stats, int image_index,
                          GError **error);
    void (*end)(inference_context *context);
    void (*destroy)(engine *self);
};

/* The kind that --engine, --precision and --device select. */
enum engine_kind engine_get_default_kind(void);

/* The torch engine's maximum batch size, and the largest batch that it has run. */
int engine_get_batch_limit(void);
int torch_engine_get_largest_batch(void);

/* `values` must match the graph. Falls back to torch for unsupported ops, or without oneDNN. */
engine *engine_new(enum engine_kind kind, graph *g, weights *values, GError **error);
void engine_free(engine *e);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine, engine_free)

inference_context *inference_begin(engine *e, int height, int width, GError **error);
/* Computes what the output still needs. The map is valid until inference_end(). */
bool inference_get_output(inference_context *context, int index, struct feature_map *map,
                          GError **error);
void inference_end(inference_context *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inference_context, inference_end)

engine *torch_engine_new(graph *g, const weights *values, GError **error);
engine *compiled_engine_new(graph *g, weights *values, bool int8, GError **error);
bool compiled_engine_can_run(const graph *g);
