/*
 * A graph with its parameters as tensors: what training updates and the torch engine runs. The
 * network owns the parameters; a forward pass's tensors belong to the caller's scope. Several
 * threads may run inference at once, each in its own scope; training needs exclusive use.
 */
#pragma once

#include "nn/graph.h"

/* What gets no gradients or batch norm updates. */
struct frozen_layers {
    int stage_count;  /* the backbone's first stages */
    unsigned outputs; /* a bit for each output that must not change: all that it depends on */
};

typedef struct network {
    graph *graph;
    scope *owner;
    tensor **parameters; /* by parameter index */
    bool *is_frozen;     /* by parameter index */
    unsigned frozen_outputs;
} network;

network *network_new(graph *g, const weights *values, struct frozen_layers frozen, GError **error);
void network_free(network *net);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(network, network_free)

bool network_is_frozen(const network *net, const struct parameter *parameter);

/* Nodes that were computed elsewhere. Both are by node index. */
struct precomputed_nodes {
    bool *is_computed;
    tensor **values; /* of those that the rest read; the forward pass may release them */
};

struct forward_options {
    unsigned outputs; /* a bit for each requested output */
    bool training;
    bool guided;        /* guided backpropagation: rectifiers pass back only positive gradients */
    float min_momentum; /* lets batch norm's running statistics catch up early in training */
    const struct precomputed_nodes *precomputed;
};

/*
 * `inputs` has one tensor for each of the graph's inputs; the first is the images, [N,3,H,W]. Sets
 * the requested outputs that the graph has, as float32, and the rest to NULL.
 */
void network_forward(scope *s, const network *net, tensor *const *inputs,
                     struct forward_options options, tensor *outputs[GRAPH_MAX_OUTPUTS]);

/*
 * Between `set` and one tensor for each of a graph's parameters, under `prefix` + its name.
 * Saving skips NULL tensors. Loading gives NULL for a missing one.
 */
void tensors_save(scope *s, const graph *g, tensor *const *tensors, const char *prefix,
                  weights *set);
tensor *tensor_load(scope *s, const struct parameter *parameter, const char *prefix,
                    const weights *set, bool trainable);
