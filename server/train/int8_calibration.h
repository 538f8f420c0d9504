/* Measures a model's activations, and chooses which of its layers run in int8. One thread's. */
#pragma once

#include "models/model.h"
#include "train/data/training_dataset.h"

typedef struct int8_calibration int8_calibration;

/* It borrows both. The model's engine must have collect_stats(). */
int8_calibration *int8_calibration_new(const model *fp32_model, const training_dataset *dataset,
                                       GError **error);
void int8_calibration_free(int8_calibration *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(int8_calibration, int8_calibration_free)

struct layer_counts {
    int int8, eligible;
};

/*
 * The model in int8, but for the layers that add the most error for their cost. Those have at most
 * `float_fraction` of the eligible layers' multiplications.
 */
model *int8_calibration_create_model(int8_calibration *self, double float_fraction,
                                     struct layer_counts *counts, GError **error);

/* The graph's parameters in `all`, without any activation statistics. */
weights *select_float_weights(const graph *g, const weights *all);
