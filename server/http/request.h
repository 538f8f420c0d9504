/* Private to http/. One thread owns a request at a time: a handler's while it is suspended. */
#pragma once

#include "http/body.h"
#include "http/router.h"

#include <microhttpd.h>

struct request {
    struct MHD_Connection *connection;
    guint64 id;
    gint64 started_at; /* monotonic */
    char *summary;     /* its method and path; a query may hold what no log should */
    const struct operation_entry *operation;
    enum role role;
    json_t *parameters, *json;
    struct body body;

    GError *rejection; /* found before the body ended, the rest of which is then dropped */
    gint64 dropped_bytes;
    char *allowed_methods;
    char *internal_error;

    unsigned status;
    struct MHD_Response *response;
    struct stream stream;
    GBytes
        *pending_chunk; /* of the stream; NULL with `stream_ended`, or while more is being made */
    bool stream_ended, stream_failed;
};

/* Replaces any reply so far with an RFC 9457 problem. */
void reply_problem(request *r, const GError *error);
void reply_empty(request *r);

/* Suspends the connection until a handler thread has run the request, or its stream. */
void request_dispatch(request *r);

void requests_init(struct http_config config);
int requests_count_open(void);

/* libmicrohttpd's two callbacks. */
enum MHD_Result request_on_event(void *unused, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *data,
                                 size_t *size, void **state);
void request_on_finished(void *unused, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how);
