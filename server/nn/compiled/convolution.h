/*
 * Dense convolutions as oneDNN primitives. The engine owns the weight store,
 * which any thread may use; each execution plan owns its convolutions.
 */
#pragma once

#include "nn/compiled/quantization.h"

#include <dnnl.h>

/* Weights in the layouts that primitives asked for. All of a compiled graph's plans share them. */
struct weight_store {
    const struct compiled_graph *compiled;
    dnnl_engine_t cpu;
    GMutex lock;
    GSList **packed;           /* for each op, its dnnl_memory_t in each layout */
    struct int8_weights *int8; /* for each op; only the scales and shifts are kept */
};

bool weight_store_init(struct weight_store *store, const struct compiled_graph *compiled,
                       GError **error);
void weight_store_clear(struct weight_store *store);

enum { CONVOLUTION_MAX_ARGUMENTS = 9 };

/* Bound to its views, so only one thread may run it at a time. */
struct convolution {
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[CONVOLUTION_MAX_ARGUMENTS]; /* the weights, then those it owns */
    int argument_count;
    gsize scratch_bytes;
    dnnl_memory_t scratch;
};

/* `conv` starts zeroed, and needs clearing even after a failure. */
bool convolution_init(struct convolution *conv, struct weight_store *store,
                      const struct fused_op *op, struct convolution_views views,
                      dnnl_stream_t stream, GError **error);
/* `scratch` has at least scratch_bytes. */
bool convolution_run(const struct convolution *conv, dnnl_stream_t stream, void *scratch,
                     GError **error);
void convolution_clear(struct convolution *conv);

/* Whether `op` is an int8 convolution for which oneDNN has no kernel here, or only a reference. */
bool convolution_lacks_int8_kernel(dnnl_engine_t cpu, const struct fused_op *op,
                                   struct convolution_views views);

bool onednn_check(dnnl_status_t status, GError **error);
