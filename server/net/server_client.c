#include "net/server_client.h"

#include "base/units.h"
#include "net/fetch.h"
#include "net/http_status.h"

enum { MAX_REPLY_MB = 2000 };

static struct server_client_config client;

void server_client_init(struct server_client_config config)
{
    client = config;
}

static GBytes *send_request(const char *method, const char *target, GBytes *body,
                            bool disable_stall_timeout, GError **error)
{
    g_autofree char *url = g_build_path("/", client.url, target, NULL);
    for (int attempt = 0;; attempt++) {
        int status;
        g_autoptr(GBytes) reply =
            fetch((struct fetch){.url = url,
                                 .trust = TRUST_SERVER,
                                 .method = method,
                                 .body = body,
                                 .token = client.token,
                                 .disable_stall_timeout = disable_stall_timeout,
                                 .max_megabytes = MAX_REPLY_MB,
                                 .limit_name = "a reply's"},
                  &status, error);
        if (!reply)
            error_wrap(error, ERROR_UNAVAILABLE, "cannot reach the server");
        if (!reply || status < 300)
            return g_steal_pointer(&reply);
        enum error_code code = http_status_to_error_code((unsigned)status);
        if (code == ERROR_UNAVAILABLE && attempt < client.unavailable_retries) {
            g_usleep(G_USEC_PER_SEC);
            continue;
        }
        json_auto_t *problem = json_parse(reply, "the reply", NULL);
        const char *detail = json_get_string(problem, "detail");
        if (!detail)
            return fail_null(error, ERROR_UNAVAILABLE,
                             "cannot reach the server: an intermediary responded with status %d",
                             status);
        return fail_null(error, code, "%s", detail);
    }
}

G_GNUC_PRINTF(4, 0)
static GBytes *send_formatted_request(const char *method, GBytes *body, GError **error,
                                      const char *path, va_list arguments)
{
    g_autofree char *target = g_strdup_vprintf(path, arguments);
    /* The server may take long to store a large upload. */
    return send_request(method, target, body, body && g_bytes_get_size(body) > MEGABYTE, error);
}

GBytes *server_client_long_poll(const char *path, GError **error)
{
    return send_request("GET", path, NULL, true, error);
}

GBytes *server_client_request(const char *method, GBytes *body, GError **error, const char *path,
                              ...)
{
    va_list arguments;
    va_start(arguments, path);
    GBytes *reply = send_formatted_request(method, body, error, path, arguments);
    va_end(arguments);
    return reply;
}

json_t *server_client_request_json(const char *method, const json_t *body, GError **error,
                                   const char *path, ...)
{
    g_autoptr(GBytes) text = body ? json_to_bytes(body) : NULL;
    va_list arguments;
    va_start(arguments, path);
    g_autoptr(GBytes) reply = send_formatted_request(method, text, error, path, arguments);
    va_end(arguments);
    if (!reply)
        return NULL;
    return g_bytes_get_size(reply) ? json_parse(reply, "the server's reply", error) : json_null();
}
