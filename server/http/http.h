/*
 * An HTTP server whose paths, methods, parameters and JSON bodies are those of an OpenAPI document.
 * One network thread reads and validates requests. Handlers run on a thread pool, and may block. A
 * process has at most one server. A request owns its parameters and body; handlers borrow them.
 */
#pragma once

#include "base/json.h"
#include "base/settings.h"

enum body_kind {
    BODY_NONE,
    BODY_JSON,  /* checked against the operation's schema */
    BODY_IMAGE, /* in memory */
    BODY_MODEL, /* in a file, as is: */
    BODY_ARCHIVE,
};

/* What a client's token is. Without any configured token, every client is an admin. */
enum role { ROLE_NONE, ROLE_ADMIN, ROLE_OPERATOR, ROLE_PREDICT };

/* Who may call a route, in addition to an admin. */
enum access {
    ACCESS_ADMIN,
    ACCESS_PREDICT,  /* --predict-token */
    ACCESS_OPERATOR, /* --operator-token: for routes that only view and review */
    ACCESS_ANY_TOKEN,
    ACCESS_PROBE, /* no token; handled on the network thread, so it responds under any load */
};

typedef struct request request;

struct route {
    const char *operation_id;
    /* Replies with one of the functions below and returns true, or fails. No reply means 204. */
    bool (*handle)(request *r, GError **error);
    enum body_kind body;
    enum access access;
    bool is_routine;         /* called so often that only its failures are logged, as for a probe */
    bool is_stateless;       /* it needs no database, so a replica serves it */
    bool is_camera_frame;    /* it has its own upload memory and handler threads */
    const char *error_field; /* where its clients look for a problem's `detail` */
};

/* Everything here must outlive the server. */
struct http_config {
    const struct settings *settings; /* the address, TLS, tokens and limits */
    json_t *document;
    const struct route *routes; /* terminated by an empty one */
    void *context;              /* for the handlers */
};

/* Fails unless the routes and the document's operations correspond one to one. */
bool http_start(struct http_config config, GError **error);
/* --token, or the one that the server generated; NULL if it requires none. */
const char *http_get_admin_token(void);
/* Where this machine reaches the server; and the same without TLS, for our own workers. */
const char *http_get_local_url(void);
const char *http_get_plain_url(void);
/* Stops accepting connections, and gives the requests in progress time to finish. */
void http_drain(void);

/* The `context` of the server's configuration. */
void *request_get_context(const request *r);
enum role request_get_role(const request *r);
/* The path's, the query's and the headers' together, typed, and with their defaults. */
const json_t *request_get_parameters(const request *r);
json_t *request_get_json(const request *r);
/* For a route whose body may be JSON, or begin with it: reads that as BODY_JSON would. */
json_t *request_parse_json(request *r, GBytes *text, GError **error);
GBytes *request_get_body(request *r, GError **error);
int request_get_body_descriptor(const request *r);
/* Counts a handler's download against the memory for bodies, until the handler returns. */
bool request_reserve_memory(request *r, gsize size, GError **error);
/* The time since the request's headers arrived. */
double request_get_age_seconds(const request *r);
/* Whether the client has closed its end. */
bool request_is_disconnected(const request *r);

struct form_field {
    GBytes *content;
    bool is_file;
};

/* The field called `name` of a multipart form, else its only file, else its only field. */
bool request_is_form(const request *r);
bool request_form_field(request *r, const char *name, struct form_field *field, GError **error);

/* These take ownership of the body. Given NULL they return false, so `reply_json(r, 200,
 * call(error))`. */
bool reply_json(request *r, unsigned status, json_t *body);
bool reply_bytes(request *r, const char *media_type, GBytes *body);
void reply_header(request *r, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

struct stream {
    /* May block for a few seconds. NULL at the end; with an error, the connection is cut. */
    GBytes *(*next)(void *state, GError **error);
    GDestroyNotify destroy;
    void *state;
};

bool reply_stream(request *r, const char *media_type, struct stream stream);
