/*
 * Helpers for Jansson, for use where JSON enters and leaves the program. Getters return NULL, 0 or
 * false for a missing or mistyped field, and borrow from their object; the caller owns every other
 * result. Any thread may call them.
 */
#pragma once

#include "base/error.h"

#include <jansson.h>

const char *json_get_string(const json_t *object, const char *key);
/* An integer is exact. A real is truncated, and clamped to the range of gint64. */
gint64 json_get_integer(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);
bool json_get_boolean(const json_t *object, const char *key);

/* Whether the field is this string. */
bool json_field_is(const json_t *object, const char *key, const char *text);

/* A string from bytes of unknown origin: whatever is not UTF-8 becomes U+FFFD. */
json_t *json_text(const char *text);

/* The shortest number that reads back as this float; null if it is not finite. */
json_t *json_float(float value);

json_t *json_from_strv(char *const *strings);

/* NULL unless `array` is an array of strings. */
GStrv json_to_strv(const json_t *array);

/* "a, b, c" from an array of strings or an object's keys, for messages. */
char *json_list_names(json_t *names);

/* `what` names the text in the error. */
json_t *json_parse(GBytes *text, const char *what, GError **error);
GBytes *json_to_bytes(const json_t *value);

/* "name:N", from a dataset's or a model's description; null from NULL. */
json_t *json_version_ref(const json_t *version);
