/*
 * Mirrors each camera's state to an MQTT broker as retained messages. It publishes the store's
 * present state, not a log, so a broker that was down needs no backlog. One thread owns the
 * connection, and reconnects with backoff.
 */
#pragma once

#include "store/store.h"

struct mqtt_client;

/*
 * `url` is mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX]; only an invalid one is an error. The
 * client runs until the process exits, and borrows `store` and `public_url`, which may be NULL.
 */
struct mqtt_client *mqtt_start(struct store *store, const char *url, const char *public_url,
                               GError **error);

/* The API's MqttStatus, which the caller owns. Any thread may call it. */
json_t *mqtt_describe_status(struct mqtt_client *client);
