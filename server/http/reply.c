#include "http/request.h"
#include "net/http_status.h"

enum { STREAM_BLOCK_BYTES = 64 * 1024 };

static bool set_response(request *r, unsigned status, const char *media_type,
                         struct MHD_Response *response)
{
    g_clear_pointer(&r->response, MHD_destroy_response);
    r->status = status;
    r->response = response;
    if (media_type)
        reply_header(r, "Content-Type", "%s", media_type);
    reply_header(r, "X-Content-Type-Options", "nosniff");
    reply_header(r, "X-Request-Id", "%" G_GINT64_MODIFIER "x", r->id);
    return true;
}

static struct MHD_Response *create_response(GBytes *body)
{
    return MHD_create_response_from_buffer_with_free_callback_cls(
        g_bytes_get_size(body), g_bytes_get_data(body, NULL),
        (MHD_ContentReaderFreeCallback)g_bytes_unref, body);
}

static bool set_json(request *r, unsigned status, const char *media_type, json_t *body)
{
    json_auto_t *owned = body;
    g_autofree char *text = json_dumps(owned, JSON_COMPACT);
    /* The newline keeps a terminal tidy. */
    GString *line = g_string_append_c(g_string_new_take(g_steal_pointer(&text)), '\n');
    return set_response(r, status, media_type, create_response(g_string_free_to_bytes(line)));
}

void reply_header(request *r, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    MHD_add_response_header(r->response, name, value);
}

bool reply_json(request *r, unsigned status, json_t *body)
{
    return body && set_json(r, status, "application/json", body);
}

bool reply_bytes(request *r, const char *media_type, GBytes *body)
{
    return body && set_response(r, MHD_HTTP_OK, media_type, create_response(body));
}

void reply_empty(request *r)
{
    set_response(r, MHD_HTTP_NO_CONTENT, NULL, MHD_create_response_empty(MHD_RF_NONE));
}

void reply_problem(request *r, const GError *error)
{
    enum error_code code = error_get_code(error);
    unsigned status = http_status_from_error_code(code);
    if (code == ERROR_INTERNAL || code == ERROR_DISK_FULL)
        g_set_str(&r->internal_error, error->message);
    json_t *problem = json_pack("{s:s, s:s, s:i, s:o}", "type", "about:blank", "title",
                                MHD_get_reason_phrase_for(status), "status", status, "detail",
                                json_text(error->message));
    if (r->operation && r->operation->route->error_field)
        json_object_set(problem, r->operation->route->error_field,
                        json_object_get(problem, "detail"));
    set_json(r, status, "application/problem+json", problem);
    if (code == ERROR_UNAVAILABLE)
        reply_header(r, "Retry-After", "1");
    if (code == ERROR_UNAUTHENTICATED)
        reply_header(r, "WWW-Authenticate", "Bearer");
    if (r->allowed_methods)
        reply_header(r, "Allow", "%s", r->allowed_methods);
}

static ssize_t read_stream(void *context, G_GNUC_UNUSED uint64_t position, char *out,
                           size_t capacity)
{
    request *r = context;
    if (r->stream_ended)
        return r->stream_failed ? MHD_CONTENT_READER_END_WITH_ERROR
                                : MHD_CONTENT_READER_END_OF_STREAM;
    if (!r->pending_chunk) {
        request_dispatch(r);
        return 0;
    }
    g_autoptr(GBytes) chunk = g_steal_pointer(&r->pending_chunk);
    gsize size = g_bytes_get_size(chunk), count = MIN(size, capacity);
    memcpy(out, g_bytes_get_data(chunk, NULL), count);
    if (count < size)
        r->pending_chunk = g_bytes_new_from_bytes(chunk, count, size - count);
    return (ssize_t)count;
}

bool reply_stream(request *r, const char *media_type, struct stream stream)
{
    r->stream = stream;
    set_response(r, MHD_HTTP_OK, media_type,
                 MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                   read_stream, r, NULL));
    reply_header(r, "Cache-Control", "no-cache");
    return true;
}
