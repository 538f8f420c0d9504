/*
 * A sink speaks one destination's HTTP API; a webhook's `format` selects it. Sinks hold no state
 * and make one request for each call. The outbox's delivery threads call them.
 */
#pragma once

#include "events/message.h"
#include "net/fetch.h"
#include "store/outbox.h"

struct sink_input {
    const struct delivery *delivery;
    const struct message *message; /* NULL for the json sink */
    const char *reference;         /* of the message to replace; NULL posts a new one */
};

typedef struct sink_result {
    int status; /* 0 if there was no response */
    struct fetch_details details;
    char *error;     /* NULL on success; never contains a part of the URL's path or query */
    char *reference; /* identifies a new message to the sink; NULL if it cannot be replaced */
} sink_result;

void sink_result_clear(sink_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sink_result, sink_result_clear)

struct sink {
    const char *format;
    bool takes_messages; /* text for people, instead of the event's JSON */
    bool takes_images;
    const char *url_example;
    /* Whether `url` has the parts that the sink needs. NULL accepts any. */
    bool (*is_valid_url)(GUri *url);
    sink_result (*send)(struct sink_input input);
};

extern const struct sink json_sink, ntfy_sink, slack_sink, discord_sink, telegram_sink;

/* `format` is one of the API's WebhookFormat values. */
const struct sink *sink_find(const char *format);

/* Returns the URL's origin, the only part that may be shown; or an error if the URL is invalid. */
char *sink_check_url(const struct sink *sink, const char *url, GError **error);

/* A new signing secret for the json sink. */
char *json_sink_generate_secret(GError **error);

/* For the sinks' implementations. */

#define SINK_IMAGE_NAME "alert.jpg"

GUri *sink_parse_url(const char *url);
/* `url` with another path and query, which are already percent-encoded. */
char *sink_replace_url_parts(GUri *url, const char *path, const char *query);

/* Sends `request`; any 2xx status is success. Returns the response body, which may be empty. */
GBytes *sink_fetch(struct fetch request, sink_result *result);
/* The same with a JSON request body; it returns the response body as JSON, or NULL. */
json_t *sink_fetch_json(struct fetch request, const json_t *body, sink_result *result);
json_t *sink_parse_response(GBytes *body);

/* Appends the service's explanation, which may be NULL, to the error of a failed `result`. */
void sink_add_reason(sink_result *result, const char *url, const char *reason);
