/* Starting and stopping libmicrohttpd. */
#include "base/files.h"
#include "base/log.h"
#include "base/settings.h"
#include "http/access.h"
#include "http/connections.h"
#include "http/listener.h"
#include "http/request.h"

enum { CONNECTION_BUFFER_BYTES = 128 * 1024, IDLE_SECONDS = 60, DRAIN_SECONDS = 8 };

static struct listener {
    struct MHD_Daemon *daemon;
    struct listening_socket socket;
} public, plain; /* the second is on loopback, and only beside TLS */
static unsigned connection_limit;

static bool start_listener(struct listener *listener, GBytes *certificate, GBytes *key,
                           GError **error)
{
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener->socket.descriptor, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, connection_limit, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BUFFER_BYTES, NULL},
        {key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
         key ? (void *)g_bytes_get_data(key, NULL) : NULL},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, key ? (void *)g_bytes_get_data(certificate, NULL) : NULL},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    listener->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (key ? MHD_USE_TLS : 0), 0, NULL,
        NULL, request_on_event, NULL, MHD_OPTION_NOTIFY_COMPLETED, request_on_finished, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, connections_notify, NULL, MHD_OPTION_ARRAY, options,
        MHD_OPTION_END);
    return listener->daemon ||
           fail(
               error, ERROR_INTERNAL, "cannot start the HTTP server%s",
               key ? "; --tls-cert and --tls-key must be a matching pair in PEM, with no passphrase"
                   : "");
}

static bool start_tls_listeners(const struct settings *config, GError **error)
{
    g_autoptr(GBytes) certificate = read_file(config->tls_cert, error);
    g_autoptr(GBytes) key = certificate ? read_file(config->tls_key, error) : NULL;
    if (!key || !start_listener(&public, certificate, key, error))
        return false;
    return !config->workers || (listener_open(&plain.socket, "127.0.0.1:0", "http", error) &&
                                start_listener(&plain, NULL, NULL, error));
}

bool http_start(struct http_config config, GError **error)
{
    bool uses_tls = config.settings->tls_cert != NULL;
    if (!router_init(config.document, config.routes, error) ||
        !listener_open(&public.socket, config.settings->listen, uses_tls ? "https" : "http",
                       error) ||
        !access_init(config.settings, public.socket.is_loopback, error))
        return false;
    requests_init(config);
    connection_limit = connections_init(config.settings->max_connections);
    return uses_tls ? start_tls_listeners(config.settings, error)
                    : start_listener(&public, NULL, NULL, error);
}

const char *http_get_local_url(void)
{
    return public.socket.local_url;
}

const char *http_get_plain_url(void)
{
    return plain.socket.local_url ? plain.socket.local_url : public.socket.local_url;
}

/* The daemon is never stopped, which would abort if a request were still suspended. */
void http_drain(void)
{
    shutdown(MHD_quiesce_daemon(public.daemon), SHUT_RDWR);
    gint64 deadline = g_get_monotonic_time() + (gint64)DRAIN_SECONDS * G_USEC_PER_SEC;
    while (requests_count_open() > 0 && g_get_monotonic_time() < deadline)
        g_usleep(G_USEC_PER_SEC / 100);
    if (requests_count_open() > 0)
        log_error("stopping with %d requests unfinished", requests_count_open());
}
