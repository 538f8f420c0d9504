/* The worker process, which claims jobs from a server and runs one at a time. */
#pragma once

#include "base/error.h"

/* `firetower worker`: takes jobs from --server until SIGTERM, or just one with --once. */
bool worker_run(GError **error);
