/*
 * What a worker does for each kind of job, on its main thread. A task succeeds only once it has
 * delivered its result to the server.
 */
#pragma once

#include "base/json.h"

/* The server's reply to POST /v1/runs. */
struct run_claim {
    gint64 id, job_id;
    json_t *settings; /* borrowed from the reply */
    bool has_checkpoint;
};

bool task_train(const struct run_claim *claim, GError **error);
bool task_evaluate(const struct run_claim *claim, GError **error);
bool task_calibrate(const struct run_claim *claim, GError **error);
bool task_stylize(const struct run_claim *claim, GError **error);
bool task_label(const struct run_claim *claim, GError **error);
bool task_adapt(const struct run_claim *claim, GError **error);
