/*
 * Runs a serving engine on a training batch, for what needs no gradients. Used by the training
 * thread, which spreads the images over its OpenMP team.
 */
#pragma once

#include "nn/engine.h"

struct image_batch {
    const float *values; /* [count,size,size,3], normalized */
    int count, size;
};

/* Sets each output of `g`, which is the engine's graph, to [count,C,H,W] in `s`; others to NULL. */
bool infer_batch(scope *s, engine *e, const graph *g, struct image_batch images,
                 tensor *outputs[GRAPH_MAX_OUTPUTS], GError **error);
