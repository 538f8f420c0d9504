/* Private to http/: finds a request's operation in the OpenAPI document and validates its inputs.
 * Read-only after router_init(). */
#pragma once

#include "http/http.h"

struct operation_entry {
    char *method;
    GStrv segments;     /* "{name}" for a parameter */
    json_t *parameters; /* by name */
    json_t *body_schema;
    const struct route *route;
};

bool router_init(json_t *document, const struct route *routes, GError **error);

/* Puts the path's parameters, as text, into `texts`. For a wrong method, sets *allowed. */
const struct operation_entry *router_match(const char *method, const char *path, json_t *texts,
                                           char **allowed, GError **error);

json_t *router_read_parameters(const struct operation_entry *operation, json_t *texts,
                               GError **error);
json_t *router_read_json(const struct operation_entry *operation, GBytes *body, int max_json_mb,
                         GError **error);
