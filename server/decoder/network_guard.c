#include "decoder/network_guard.h"

#include "net/address.h"
#include "net/certificate.h"

#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <openssl/ssl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Over all redirects and all of a name's addresses. FFmpeg would follow a redirect loop forever. */
enum { MAX_CONNECTIONS = 24 };

static struct {
    bool is_configured;
    struct subnet *allowed;
    gsize allowed_count;
    int connection_count;
    bool was_address_rejected;
    char peer_address[INET6_ADDRSTRLEN];
    struct certificate_check certificate;
} guard;

bool network_guard_configure(char **allowed_networks, const char *tls_fingerprint, GError **error)
{
    guard.allowed_count = g_strv_length(allowed_networks);
    guard.allowed = g_new(struct subnet, guard.allowed_count);
    for (gsize i = 0; i < guard.allowed_count; i++)
        if (!subnet_parse(allowed_networks[i], &guard.allowed[i], error))
            return false;
    guard.certificate.pinned_fingerprint = tls_fingerprint;
    /* FFmpeg checks a certificate against a host name, but not against a numeric address. */
    guard.certificate.ip_address = guard.peer_address;
    guard.is_configured = true;
    return true;
}

bool network_guard_check(GError **error)
{
    if (guard.certificate.rejection_reason)
        return certificate_check_fail(&guard.certificate, error);
    if (guard.was_address_rejected)
        return address_fail_not_permitted(error);
    if (guard.connection_count > MAX_CONNECTIONS)
        return fail(error, ERROR_UPSTREAM, "the stream redirected more than %d times",
                    MAX_CONNECTIONS);
    return true;
}

/* FFmpeg's protocol allowlist leaves it only TCP. Other sockets are the resolver's. */
static bool is_tcp_socket(int socket_fd)
{
    int protocol = IPPROTO_TCP;
    getsockopt(socket_fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
    return protocol == IPPROTO_TCP;
}

static bool admit_connection(const struct sockaddr *address, socklen_t length)
{
    guard.was_address_rejected =
        !guard.is_configured ||
        !address_is_permitted(address_from_sockaddr(address), guard.allowed, guard.allowed_count);
    getnameinfo(address, length, guard.peer_address, sizeof guard.peer_address, NULL, 0,
                NI_NUMERICHOST);
    return !guard.was_address_rejected && ++guard.connection_count <= MAX_CONNECTIONS;
}

/* With _GNU_SOURCE, glibc declares `address` as a transparent union, so this must too. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved names
int connect(int socket_fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    if (is_tcp_socket(socket_fd) && !admit_connection(address.__sockaddr__, length)) {
        errno = EACCES;
        return -1;
    }
    return (int)syscall(SYS_connect, socket_fd, address.__sockaddr__, length);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
SSL_CTX *SSL_CTX_new(const SSL_METHOD *method)
{
    SSL_CTX *(*create_context)(const SSL_METHOD *) = dlsym(RTLD_NEXT, "SSL_CTX_new");
    SSL_CTX *context = create_context(method);
    if (!context)
        return NULL;
    if (certificate_get_ca_file())
        SSL_CTX_load_verify_file(context, certificate_get_ca_file());
    SSL_CTX_load_verify_dir(context, certificate_get_ca_directory());
    certificate_check_install(&guard.certificate, context);
    return context;
}
