/* The network in training, and its forward pass over a batch. Used by the training thread only. */
#pragma once

#include "models/model.h"
#include "nn/torch/cuda_graph_cache.h"
#include "train/data/batch.h"
#include "train/frozen.h"

/* It borrows everything. */
struct student {
    const train_config *config;
    const model_config *model_config;
    const network *net;
    cuda_graph_cache *runner;         /* of `net` */
    frozen_part *frozen;              /* or NULL */
    const model *teacher;             /* or NULL */
    cuda_graph_cache *teacher_runner; /* of its network, on a GPU; else NULL */
    bool freezes_norm_stats; /* batch norm then uses its running statistics, and dropout is off */
};

/* `progress` through the job is from 0 to 1. The loss's tensors belong to `s`. */
bool student_compute_loss(scope *s, const struct student *student, const batch *b, double progress,
                          struct loss *loss, GError **error);
