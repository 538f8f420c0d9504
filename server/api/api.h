/*
 * The HTTP API: the handlers of every operation in openapi/openapi.yaml. They run on the HTTP
 * server's handler threads.
 */
#pragma once

#include "base/settings.h"
#include "inference/model_cache.h"
#include "inference/queue.h"
#include "store/store.h"

/* What the handlers depend on. It must outlive the server. */
struct api_context {
    const struct settings *settings;
    struct store *store; /* NULL on a replica */
    struct model_cache *models;
    struct inference_queue *queue;
    struct camera_monitor *cameras; /* NULL on a replica */
    struct mqtt_client *mqtt;       /* NULL without --mqtt-url */
};

/* Starts serving every route of openapi/openapi.yaml. */
bool api_start(struct api_context *context, GError **error);

/* Holds a value to one of that document's schemas. `what` names it in the error. */
bool api_validate(const char *schema, json_t *value, const char *what, GError **error);

/* Parses and validates `text` as one of that document's shared parameters. */
json_t *api_parse_parameter(const char *name, const char *text, const char *what, GError **error);
