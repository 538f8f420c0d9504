/* Unlinked temporary files, which no crash can leave behind. The caller closes the descriptor. */
#pragma once

#include "base/error.h"

/* Returns its descriptor, or -1. */
int spool_open(const char *directory, GError **error);
bool spool_write(int spool, const char *data, gsize size, GError **error);
bool spool_write_bytes(int spool, GBytes *bytes, GError **error);
/* Maps the whole file into memory. */
GBytes *spool_map(int spool, GError **error);
