/*
 * A compiled graph prepared for one image size and one thread count: its arena and its primitives.
 * A plan belongs either to the engine's idle cache or to the one thread that is running it.
 */
#pragma once

#include "nn/compiled/convolution.h"
#include "nn/compiled/layout.h"
#include "nn/engine.h"

typedef struct execution_plan {
    inference_context base;
    const struct compiled_graph *compiled;
    int thread_count;
    struct layout layout;
    struct convolution *convolutions; /* by op index */
    dnnl_stream_t stream;
    char *scratch;
    gsize thread_scratch_bytes; /* of a direct convolution; oneDNN uses all of `scratch` */
    int completed_op_count;
} execution_plan;

/* For the calling thread's OpenMP thread count. */
execution_plan *execution_plan_new(engine *owner, struct weight_store *packed_weights, int height,
                                   int width, GError **error);
void execution_plan_free(execution_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(execution_plan, execution_plan_free)

/* Whether oneDNN has an optimized kernel on this CPU for each of the graph's int8 convolutions. */
bool execution_plan_has_int8_kernels(const struct weight_store *store);

/* Runs the ops before `end` that have not run yet. */
bool execution_plan_run(execution_plan *plan, int end, GError **error);
