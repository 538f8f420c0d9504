#include "base/url_settings.h"

#define NAMED_HOST "[-.A-Za-z0-9]+"
#define PORT "(:[0-9]{1,5})?"

bool check_public_url(const char *url, GError **error)
{
    const char *pattern =
        "^https?://(" NAMED_HOST "|\\[[:.0-9A-Fa-f]+\\])" PORT "(/[-._~%/A-Za-z0-9]*)?\\z";
    if (!url || (strlen(url) <= MAX_PUBLIC_URL_BYTES && g_str_is_ascii(url) &&
                 g_regex_match_simple(pattern, url, 0, 0)))
        return true;
    return fail(error, ERROR_INVALID_ARGUMENT,
                "--public-url must be the console's address, such as https://fire.example.org, "
                "with no login, query or fragment, in at most %d ASCII characters",
                MAX_PUBLIC_URL_BYTES);
}

/* A Content-Security-Policy source cannot be an IPv6 address. */
bool check_tile_url(const char *url, GError **error)
{
    if (!url || (g_str_is_ascii(url) &&
                 g_regex_match_simple("^https?://" NAMED_HOST PORT "/[!-~]*\\z", url, 0, 0) &&
                 strstr(url, "{z}") && strstr(url, "{x}") && strstr(url, "{y}")))
        return true;
    return fail(error, ERROR_INVALID_ARGUMENT,
                "--tile-url must be a template with {z}, {x} and {y} after a fixed host, such as "
                "https://tiles.example.org/{z}/{x}/{y}.png");
}

char *get_tile_origin(const char *url)
{
    const char *host = strstr(url, "://") + strlen("://");
    return g_strndup(url, (gsize)(strchr(host, '/') - url));
}
