/*
 * Validates JSON against the subset of OpenAPI's schema language that our document uses. Stateless.
 */
#pragma once

#include "base/json.h"

/* Follows a node's $ref, if it has one. */
json_t *schema_resolve(const json_t *document, json_t *node);

/* `name` is what errors call the value. A null field is removed, unless it is `nullable`. */
bool schema_check(const json_t *document, json_t *schema, json_t *value, const char *name,
                  GError **error);

/* A path or query parameter as the type that its schema names; as a string if it is not one. */
json_t *schema_parse(const json_t *document, json_t *schema, const char *text);

/* Parses a body, within --max-json-mb, and checks it. */
json_t *schema_read(const json_t *document, json_t *schema, GBytes *body, int max_json_mb,
                    GError **error);
