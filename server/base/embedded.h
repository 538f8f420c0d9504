/*
 * Files that the build embeds in the binary: migrations, the OpenAPI document, recipes, the console
 * and the starters. They are read-only, so any thread may use them.
 */
#pragma once

#include <glib.h>

struct embedded_file {
    const char *path; /* from the root of the repository */
    const char *start, *end;
};

/* Sorted by path, and ended by a NULL path. cmake/embed.cmake writes it. */
extern const struct embedded_file embedded_files[];

/* NULL if there is no such file. */
GBytes *embedded_get_bytes(const char *path);
