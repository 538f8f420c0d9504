/*
 * Keeps a fine-tuned model's skill at the classes that its data does not label, by distillation
 * from its starting model on generated images (after Li and Hoiem, "Learning without Forgetting").
 * Used by the training thread only.
 */
#pragma once

#include "models/model.h"
#include "train/student.h"

/*
 * The retention loss of this step, on a batch of its own, with tensors that belong to `s`. It runs
 * outside any CUDA graph, so its gradients come from t_backward().
 */
bool retention_compute_loss(scope *s, const struct student *student, const model *parent,
                            const batch_source *data, gint64 step, struct loss *loss,
                            GError **error);
