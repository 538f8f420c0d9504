#include "http/access.h"

#include "base/files.h"
#include "base/log.h"
#include "base/secrets.h"
#include "net/address.h"

static const struct settings *config;
static const char *admin_token; /* NULL if the server requires none */

static char *generate_token(const char *path, GError **error)
{
    guint8 secret[SECRET_BYTES];
    if (!secret_generate(secret, error))
        return NULL;
    g_autofree char *token = g_compute_checksum_for_data(G_CHECKSUM_SHA256, secret, sizeof secret);
    if (!g_file_set_contents_full(path, token, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
        return NULL;
    return g_steal_pointer(&token);
}

static char *load_or_generate_token(GError **error)
{
    if (config->upstream)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "this replica needs its upstream's --token");
    g_autofree char *path = g_build_filename(config->data, "token", NULL);
    if (!restrict_file_to_owner(path, error))
        return NULL;
    char *token = NULL;
    if (!g_file_get_contents(path, &token, NULL, NULL) || !*g_strstrip(token)) {
        g_free(token);
        token = generate_token(path, error);
    }
    if (token)
        log_info("clients must send the bearer token in %s", path);
    return token;
}

bool access_init(const struct settings *server_settings, bool is_loopback, GError **error)
{
    config = server_settings;
    admin_token = config->token;
    if (admin_token || (is_loopback && !config->predict_token && !config->operator_token))
        return true;
    admin_token = load_or_generate_token(error);
    return admin_token != NULL;
}

const char *http_get_admin_token(void)
{
    return admin_token;
}

static const char *get_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum role authenticate(const char *credentials)
{
    static const char SCHEME[] = "Bearer ";
    if (!credentials || g_ascii_strncasecmp(credentials, SCHEME, strlen(SCHEME)) != 0)
        return ROLE_NONE;
    const char *token = credentials + strlen(SCHEME);
    if (secret_matches(token, admin_token))
        return ROLE_ADMIN;
    if (secret_matches(token, config->operator_token))
        return ROLE_OPERATOR;
    return secret_matches(token, config->predict_token) ? ROLE_PREDICT : ROLE_NONE;
}

static bool authorize(enum role role, enum access required, GError **error)
{
    if (role == ROLE_NONE)
        return fail(error, ERROR_UNAUTHENTICATED,
                    "send the header 'Authorization: Bearer TOKEN', with the server's --token or "
                    "the one in its data directory");
    if (role == ROLE_ADMIN || required == ACCESS_ANY_TOKEN)
        return true;
    if (role == ROLE_OPERATOR)
        return required == ACCESS_OPERATOR ||
               fail(error, ERROR_PERMISSION_DENIED,
                    "this token may only view cameras and review alerts; use the server's --token");
    return required == ACCESS_PREDICT ||
           fail(error, ERROR_PERMISSION_DENIED,
                "this token may only predict and push frames; use the server's --token");
}

static bool is_loopback_authority(const char *authority)
{
    g_autofree char *url = g_strconcat("http://", authority, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : "";
    struct subnet literal;
    return g_ascii_strcasecmp(host, "localhost") == 0 ||
           (subnet_parse(host, &literal, NULL) && address_is_loopback(literal.address));
}

/* Without a token, a web page in the user's browser must not be able to reach the server. */
static bool check_same_origin(struct MHD_Connection *connection, GError **error)
{
    const char *host = get_header(connection, "Host");
    const char *origin = get_header(connection, "Origin");
    g_autofree char *own_origin =
        g_strconcat(config->tls_cert ? "https://" : "http://", host, NULL);
    if (host && !is_loopback_authority(host))
        return fail(error, ERROR_PERMISSION_DENIED,
                    "without a token, the Host must be localhost; behind a proxy, set --token");
    return !origin || g_ascii_strcasecmp(origin, own_origin) == 0 ||
           fail(error, ERROR_PERMISSION_DENIED,
                "without a token, requests from another Origin are rejected");
}

bool access_check(struct MHD_Connection *connection, enum access required, enum role *role,
                  GError **error)
{
    *role = ROLE_NONE;
    if (required == ACCESS_PROBE)
        return true;
    if (!admin_token) {
        *role = ROLE_ADMIN;
        return check_same_origin(connection, error);
    }
    *role = authenticate(get_header(connection, "Authorization"));
    return authorize(*role, required, error);
}
