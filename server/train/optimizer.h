/*
 * AdamW and SGD, their learning-rate schedule, gradient clipping, and a moving average of the
 * weights. Used by the training thread only.
 */
#pragma once

#include "train/train_config.h"

typedef struct optimizer optimizer;

/* `saved` is a checkpoint's tensors, or NULL. It borrows `net` and `config`. */
optimizer *optimizer_new(network *net, const struct optimizer_config *config, const weights *saved,
                         GError **error);
void optimizer_free(optimizer *o);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(optimizer, optimizer_free)

/* `progress` through the job is from 0 to 1; `epoch` counts from 1. */
double optimizer_get_learning_rate(const struct optimizer_config *config, double progress,
                                   int epoch);

/* Applies and clears the gradients. `step` counts from 1. Returns their norm before clipping. */
float optimizer_step(scope *s, optimizer *o, gint64 step, double learning_rate);

/* The weights to validate and publish. */
weights *optimizer_get_weights(const optimizer *o, GError **error);

/* Adds the network's weights, under their own names, and the optimizer's state. */
bool optimizer_save(const optimizer *o, weights *set, GError **error);
