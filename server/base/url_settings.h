/*
 * Validates the URLs that flags give, which end up in messages and response headers. The functions
 * are pure; any thread may call them.
 */
#pragma once

#include "base/error.h"

enum { MAX_PUBLIC_URL_BYTES = 200 };

/* NULL, for a flag that is not set, is valid. */
bool check_public_url(const char *url, GError **error);
bool check_tile_url(const char *url, GError **error);

/* The scheme, host and port of a valid --tile-url. The caller owns the string. */
char *get_tile_origin(const char *url);
