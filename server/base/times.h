/* Timestamps, as milliseconds since the Unix epoch and as RFC 3339 text. Stateless. */
#pragma once

#include "base/json.h"

enum { MILLISECONDS = 1000 };

gint64 time_now(void);
bool time_parse(const char *text, gint64 *time, GError **error);

json_t *json_time(gint64 time);
/* 0 if the field is missing or null. */
gint64 json_get_time(const json_t *object, const char *key);
