/* The part of the train job that the adapt job shares. Called on the worker's main thread. */
#pragma once

#include "train/trainer.h"
#include "worker/tasks.h"

/*
 * Trains from the run's checkpoint, or else from job.parent or a backbone, and compares the result
 * with job.parent. It fills in the job's graph, weights, threads and callbacks. Returns the weights
 * and sets *card, both for the caller to own.
 */
weights *run_train_job(const struct run_claim *claim, struct train_job job, json_t **card,
                       GError **error);
