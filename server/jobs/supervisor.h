/*
 * Starts a worker process whenever a job is queued, up to --workers, and requeues the job of any
 * worker, local or remote, that dies. A worker exits after its job, which frees all of its memory.
 * The supervisor has one thread for each worker slot, and one for timeouts and retention.
 */
#pragma once

#include "base/settings.h"
#include "store/store.h"

/* Everything here must outlive the supervisor. */
struct supervisor_config {
    const struct settings *settings;
    struct store *store;
    const char *server_url, *token; /* for the workers; `token` may be NULL */
};

/* A process has at most one supervisor. */
void supervisor_start(struct supervisor_config config);

/* Asks the local workers to save their checkpoints, and waits until they have exited. */
void supervisor_stop(void);
