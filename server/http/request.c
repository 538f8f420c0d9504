/* A request's lifecycle: validate its headers, buffer its body, and dispatch it to a handler. */
#include "http/request.h"

#include "base/log.h"
#include "base/metrics.h"
#include "base/settings.h"
#include "http/access.h"
#include "http/connections.h"

#include <poll.h>
#include <stdatomic.h>

/* Handler threads beyond those that wait for a prediction. */
enum { EXTRA_HANDLER_THREADS = 400 };

/* Closing on a client that is still sending can discard our response, so this much is read first.
 */
static const gint64 MAX_DROPPED_BYTES = 200 * MEGABYTE;

static struct http_config server;
static GThreadPool *handlers;
static atomic_int busy_client_handlers, busy_camera_handlers, open_requests;
static _Atomic guint64 last_request_id;

void *request_get_context(G_GNUC_UNUSED const request *r)
{
    return server.context;
}

enum role request_get_role(const request *r)
{
    return r->role;
}

const json_t *request_get_parameters(const request *r)
{
    return r->parameters;
}

json_t *request_get_json(const request *r)
{
    return r->json;
}

GBytes *request_get_body(request *r, GError **error)
{
    return body_get_bytes(&r->body, error);
}

json_t *request_parse_json(request *r, GBytes *text, GError **error)
{
    r->json = router_read_json(r->operation, text, server.settings->max_json_mb, error);
    return r->json;
}

int request_get_body_descriptor(const request *r)
{
    return r->body.descriptor;
}

bool request_reserve_memory(request *r, gsize size, GError **error)
{
    return body_reserve(&r->body, size, error);
}

double request_get_age_seconds(const request *r)
{
    return (double)(g_get_monotonic_time() - r->started_at) / G_USEC_PER_SEC;
}

bool request_is_disconnected(const request *r)
{
    return poll(&(struct pollfd){connection_socket(r->connection), POLLRDHUP, 0}, 1, 0) > 0;
}

static const char *get_header(const request *r, const char *name)
{
    const char *value = MHD_lookup_connection_value(r->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

/* A spooled body is left as it is: an archive's reader recognizes compression by content. */
static bool is_compressed(const request *r)
{
    const char *encoding = get_header(r, "Content-Encoding");
    return r->body.pool && r->body.size > 0 &&
           (g_ascii_strcasecmp(encoding, "gzip") == 0 ||
            g_ascii_strcasecmp(encoding, "deflate") == 0);
}

static atomic_int *get_busy_handler_count(const request *r)
{
    return r->operation->route->is_camera_frame ? &busy_camera_handlers : &busy_client_handlers;
}

static void run_handler(request *r)
{
    const struct route *route = r->operation->route;
    g_autoptr(GError) error = NULL;
    /* A probe ignores its body, and runs on the network thread. */
    if (route->access != ACCESS_PROBE && is_compressed(r))
        body_decompress(&r->body, &error);
    if (!error && route->body == BODY_JSON)
        request_parse_json(r, request_get_body(r, NULL), &error);
    if (!error && !route->handle(r, &error) && !error)
        fail(&error, ERROR_INTERNAL, "%s failed without a reason", route->operation_id);
    if (error)
        reply_problem(r, error);
    else if (!r->response)
        reply_empty(r);
    body_clear(&r->body);
}

static void run_on_handler_thread(void *pointer, G_GNUC_UNUSED void *unused)
{
    request *r = pointer;
    if (r->stream.next) {
        g_autoptr(GError) error = NULL;
        r->pending_chunk = r->stream.next(r->stream.state, &error);
        r->stream_failed = error != NULL;
        r->stream_ended = !r->pending_chunk;
    } else {
        run_handler(r);
    }
    --*get_busy_handler_count(r);
    connection_mark_active(r->connection);
    MHD_resume_connection(r->connection);
}

void request_dispatch(request *r)
{
    ++*get_busy_handler_count(r);
    connection_mark_busy(r->connection);
    MHD_suspend_connection(r->connection);
    g_thread_pool_push(handlers, r, NULL);
}

struct query {
    json_t *texts;
    GError **error;
};

static enum MHD_Result add_query_text(void *context, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                      const char *name, const char *value)
{
    struct query *query = context;
    g_autofree char *key = g_utf8_make_valid(name, -1);
    if (json_object_get(query->texts, key)) {
        fail(query->error, ERROR_INVALID_ARGUMENT, "the parameter '%.80s' is given twice", key);
        return MHD_NO;
    }
    if (*key)
        json_object_set_new(query->texts, key, json_text(value ? value : ""));
    return MHD_YES;
}

static gint64 get_content_length(const request *r)
{
    return g_ascii_strtoll(get_header(r, "Content-Length"), NULL, 10);
}

static bool validate_headers(request *r, const char *method, const char *path)
{
    json_auto_t *texts = json_object();
    g_autoptr(GError) route_error = NULL;
    r->operation = router_match(method, path, texts, &r->allowed_methods, &route_error);
    if (!access_check(r->connection, r->operation ? r->operation->route->access : ACCESS_ANY_TOKEN,
                      &r->role, &r->rejection))
        return false;
    r->rejection = g_steal_pointer(&route_error);
    if (r->rejection)
        return false;
    const struct route *route = r->operation->route;
    if (server.settings->upstream && !route->is_stateless && route->access != ACCESS_PROBE)
        return fail(&r->rejection, ERROR_MISDIRECTED,
                    "this is a replica, which only predicts; send this to its upstream");
    MHD_get_connection_values(r->connection, MHD_GET_ARGUMENT_KIND, add_query_text,
                              &(struct query){texts, &r->rejection});
    const char *name;
    json_t *parameter;
    json_object_foreach (r->operation->parameters, name, parameter)
        if (json_field_is(parameter, "in", "header") && *get_header(r, name))
            json_object_set_new(texts, name, json_text(get_header(r, name)));
    if (!r->rejection)
        r->parameters = router_read_parameters(r->operation, texts, &r->rejection);
    return r->parameters &&
           body_open(&r->body, server.settings, route, get_content_length(r), &r->rejection);
}

static void log_request(const request *r)
{
    const struct route *route = r->operation ? r->operation->route : NULL;
    double seconds = request_get_age_seconds(r);
    metrics_observe(HISTOGRAM_REQUESTS, seconds, "operation=\"%s\",status=\"%u\"",
                    route ? route->operation_id : "none", r->status);
    if (r->status < MHD_HTTP_BAD_REQUEST && route &&
        (route->is_routine || route->access == ACCESS_PROBE))
        return;
    log_entry(r->internal_error ? "error" : "info",
              json_pack("{s:o, s:i, s:f, s:o*}", "request_id",
                        json_sprintf("%" G_GINT64_MODIFIER "x", r->id), "status", r->status,
                        "seconds", seconds, "error",
                        r->internal_error ? json_text(r->internal_error) : NULL),
              "%s", r->summary);
}

static enum MHD_Result send_response(request *r)
{
    if (r->rejection)
        reply_problem(r, r->rejection);
    log_request(r);
    return MHD_queue_response(r->connection, r->status, r->response);
}

static enum MHD_Result on_headers(struct MHD_Connection *connection, const char *method,
                                  const char *path, void **state)
{
    request *r = *state = g_new(request, 1);
    *r = (request){.connection = connection,
                   .id = ++last_request_id,
                   .started_at = g_get_monotonic_time(),
                   .summary = g_strdup_printf("%.20s %.200s", method, path),
                   .body.descriptor = -1};
    open_requests++;
    bool expects_continue = g_ascii_strcasecmp(get_header(r, "Expect"), "100-continue") == 0;
    if (!validate_headers(r, method, path) &&
        (expects_continue || get_content_length(r) > MAX_DROPPED_BYTES))
        return send_response(r);
    return MHD_YES;
}

static enum MHD_Result on_body_chunk(request *r, const char *data, size_t size)
{
    if (r->rejection)
        r->dropped_bytes += (gint64)size;
    else if (!body_append(&r->body, data, size, &r->rejection))
        body_clear(&r->body);
    return r->dropped_bytes > MAX_DROPPED_BYTES ? MHD_NO : MHD_YES;
}

static enum MHD_Result on_complete_request(request *r)
{
    if (r->rejection || r->response || !body_finish(&r->body, &r->rejection))
        return send_response(r);
    if (r->operation->route->access == ACCESS_PROBE) {
        run_handler(r);
        return send_response(r);
    }
    if (*get_busy_handler_count(r) >=
        server.settings->threads + server.settings->queue + EXTRA_HANDLER_THREADS) {
        fail(&r->rejection, ERROR_UNAVAILABLE,
             "the server has too many requests in progress; try again");
        return send_response(r);
    }
    request_dispatch(r);
    return MHD_YES;
}

enum MHD_Result request_on_event(G_GNUC_UNUSED void *unused, struct MHD_Connection *connection,
                                 const char *path, const char *method,
                                 G_GNUC_UNUSED const char *version, const char *data, size_t *size,
                                 void **state)
{
    connection_mark_active(connection);
    if (!*state)
        return on_headers(connection, method, path, state);
    size_t received = *size;
    *size = 0;
    return received ? on_body_chunk(*state, data, received) : on_complete_request(*state);
}

void request_on_finished(G_GNUC_UNUSED void *unused,
                         G_GNUC_UNUSED struct MHD_Connection *connection, void **state,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode how)
{
    g_autofree request *r = g_steal_pointer(state);
    if (!r)
        return;
    if (r->stream.destroy)
        r->stream.destroy(r->stream.state);
    g_clear_pointer(&r->pending_chunk, g_bytes_unref);
    g_clear_pointer(&r->response, MHD_destroy_response);
    g_clear_error(&r->rejection);
    g_free(r->allowed_methods);
    g_free(r->internal_error);
    g_free(r->summary);
    json_decref(r->parameters);
    json_decref(r->json);
    body_clear(&r->body);
    open_requests--;
}

void requests_init(struct http_config config)
{
    server = config;
    last_request_id = (guint64)g_random_int() << 32;
    g_thread_pool_set_max_unused_threads(server.settings->threads + server.settings->queue);
    handlers = g_thread_pool_new(run_on_handler_thread, NULL, -1, FALSE, NULL);
}

int requests_count_open(void)
{
    return open_requests;
}
