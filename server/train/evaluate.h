/* Scores a model on a dataset through the inference path that serves it, on all OpenMP threads. */
#pragma once

#include "eval/metrics.h"
#include "models/model.h"
#include "train/data/training_dataset.h"
#include "train/error_list.h"
#include "train/train_config.h"

/* It borrows everything. */
struct evaluation {
    model *model;
    const training_dataset *dataset;
    const training_dataset *style_images; /* for a stylizer */
    const eval_config *config;
    error_list *errors; /* if set, it receives the wrong predictions */
    /* Called from any thread after each image. Returning false, with an error, cancels. */
    bool (*on_progress)(void *context, guint done_count, guint total_count, GError **error);
    void *context;
};

metrics *evaluate_model(struct evaluation evaluation, GError **error);

/* The one number by which training selects its best epoch. Higher is better. */
double compute_fitness(const metrics *scores, const model_config *config);
