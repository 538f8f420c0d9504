/*
 * Runs one network repeatedly. On a GPU it captures each recurring combination of input shape and
 * options as a CUDA graph; on a CPU it is network_forward(). Only one thread may use a cache.
 */
#pragma once

#include "nn/torch/network.h"

typedef struct cuda_graph_cache cuda_graph_cache;

/* Borrows `net`. */
cuda_graph_cache *cuda_graph_cache_new(const network *net);
void cuda_graph_cache_free(cuda_graph_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cuda_graph_cache, cuda_graph_cache_free)

/*
 * As network_forward(). All CUDA graphs share one memory pool. Outputs and gradients are valid
 * until the next cuda_graph_cache_forward() on any cache.
 */
void cuda_graph_cache_forward(scope *s, cuda_graph_cache *cache, tensor *const *inputs,
                              struct forward_options options, tensor *outputs[GRAPH_MAX_OUTPUTS]);

/* As t_backward(), for a loss computed from the latest outputs. */
void cuda_graph_cache_backward(scope *s, cuda_graph_cache *cache, tensor *loss);
