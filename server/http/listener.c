#include "http/listener.h"

#include "net/address.h"

#include <netdb.h>

typedef struct addrinfo addrinfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo, freeaddrinfo)

static char *describe_socket(int listener, const char *scheme)
{
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&bound, &length);
    getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_wildcard = g_str_equal(host, "0.0.0.0") || g_str_equal(host, "::");
    return g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, is_wildcard ? "127.0.0.1" : host,
                      (int)g_ascii_strtoll(port, NULL, 10), "", NULL, NULL);
}

static addrinfo *resolve_listen_address(const char *address, GError **error)
{
    g_autofree char *url = g_strconcat("http://", address, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    g_autofree char *port = g_strdup_printf("%d", uri ? g_uri_get_port(uri) : -1);
    addrinfo *found = NULL;
    if (!uri || g_uri_get_port(uri) < 0 ||
        getaddrinfo(g_uri_get_host(uri), port, &(addrinfo){.ai_socktype = SOCK_STREAM}, &found))
        fail(error, ERROR_INVALID_ARGUMENT,
             "--listen must be like 127.0.0.1:8080 or [::]:8080, not '%s'", address);
    return found;
}

bool listener_open(struct listening_socket *result, const char *address, const char *scheme,
                   GError **error)
{
    g_autoptr(addrinfo) resolved = resolve_listen_address(address, error);
    if (!resolved)
        return false;
    int listener = socket(resolved->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && resolved->ai_family == AF_INET6)
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, resolved->ai_addr, resolved->ai_addrlen) || listen(listener, SOMAXCONN))
        return fail_errno(error, "listen at", address);
    *result = (struct listening_socket){
        .descriptor = listener,
        .is_loopback = address_is_loopback(address_from_sockaddr(resolved->ai_addr)),
        .local_url = describe_socket(listener, scheme)};
    return true;
}
