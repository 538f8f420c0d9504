/* The trained models that are embedded in the binary. The caller owns the returned bytes. */
#pragma once

#include "inference/model_cache.h"

GBytes *starter_get_file(const char *name, GError **error);

/* Stores each starter that the database has not seen, as a new version of its name. */
bool starters_install(struct store *store, struct model_cache *models, GError **error);
