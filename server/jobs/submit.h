/* Job submission. Any thread may call it; the caller owns the result. */
#pragma once

#include "store/store.h"

/* Resolves the request's references and settings, and queues the job. Returns the job. `error` is
 * required. */
job_record *submit_job(struct store *store, json_t *request, const char *idempotency_key,
                       GError **error);
