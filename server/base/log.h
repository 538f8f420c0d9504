/* Logging: one line on standard error for each entry, as JSON or as text. Thread-safe. */
#pragma once

#include "base/json.h"

#define log_info(...) log_entry("info", NULL, __VA_ARGS__)
#define log_error(...) log_entry("error", NULL, __VA_ARGS__)

/* "json" (the initial format), "text", or "auto" for text on a terminal. Before threads start. */
void log_set_format(const char *format);

/* Takes ownership of `fields`, an object or NULL. */
void log_entry(const char *level, json_t *fields, const char *format, ...) G_GNUC_PRINTF(3, 4);
