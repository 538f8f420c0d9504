/*
 * Imports archives into the store. Imports run in the server process, so they never queue behind
 * training: an upload on its request's handler thread, and import jobs on one dedicated thread.
 */
#pragma once

#include "store/store.h"

/*
 * Imports the file descriptor `archive`, which the caller owns, as the next version of `name`, or
 * as the result of `run` if that is nonzero. Returns the new version's description.
 */
json_t *import_archive(struct store *store, int archive, const char *name, gint64 run,
                       GError **error);

/* Starts the thread that runs import jobs. */
void importer_start(struct store *store);
