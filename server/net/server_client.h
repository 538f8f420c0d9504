/*
 * The client through which a worker or a replica calls its server. A process has one server, and
 * any thread may call it. An error response becomes the GError that caused it on the server. The
 * caller owns each result.
 */
#pragma once

#include "base/json.h"

struct server_client_config {
    const char *url, *token; /* must outlive the client; `token` may be NULL */
    int unavailable_retries; /* how often to repeat a request that gets 503, once a second */
};

/* Call before any request. */
void server_client_init(struct server_client_config config);

/* `body` may be NULL. The path is a format. */
GBytes *server_client_request(const char *method, GBytes *body, GError **error, const char *path,
                              ...) G_GNUC_PRINTF(4, 5);

/* The same with JSON both ways. An empty reply is JSON null. */
json_t *server_client_request_json(const char *method, const json_t *body, GError **error,
                                   const char *path, ...) G_GNUC_PRINTF(4, 5);

/* A GET that the server may take any time to begin answering. */
GBytes *server_client_long_poll(const char *path, GError **error);
