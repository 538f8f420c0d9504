/*
 * A backbone's frozen stages need no gradients, so training runs them on the compiled engine. Used
 * by the training thread only.
 */
#pragma once

#include "models/model_config.h"
#include "nn/torch/network.h"
#include "train/batch_inference.h"

typedef struct frozen_part {
    graph *graph; /* whose outputs are the frozen nodes that the rest of the network reads */
    engine *engine;
    struct precomputed_nodes precomputed;
} frozen_part;

/* NULL if nothing is frozen, or if that engine is not the one in use. */
frozen_part *frozen_part_new(const model_config *config, const network *net, weights *values);
void frozen_part_free(frozen_part *part);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(frozen_part, frozen_part_free)

/* Sets part->precomputed, with tensors that belong to `s`. */
bool frozen_part_run(scope *s, frozen_part *part, struct image_batch images, GError **error);
