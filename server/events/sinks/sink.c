#include "events/sinks/sink.h"

enum { TIMEOUT_SECONDS = 15, MAX_REASON_CHARACTERS = 200, MIN_SECRET_LENGTH = 3 };

static const struct sink *const sinks[] = {&json_sink, &ntfy_sink, &slack_sink, &discord_sink,
                                           &telegram_sink};

const struct sink *sink_find(const char *format)
{
    for (gsize i = 0; i < G_N_ELEMENTS(sinks); i++)
        if (g_str_equal(sinks[i]->format, format))
            return sinks[i];
    g_return_val_if_reached(&json_sink);
}

void sink_result_clear(sink_result *result)
{
    g_free(result->error);
    g_free(result->reference);
    *result = (sink_result){0};
}

GUri *sink_parse_url(const char *url)
{
    return g_uri_parse(url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
}

char *sink_replace_url_parts(GUri *url, const char *path, const char *query)
{
    return g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(url), g_uri_get_userinfo(url),
                      g_uri_get_host(url), g_uri_get_port(url), path, query, NULL);
}

char *sink_check_url(const struct sink *sink, const char *url, GError **error)
{
    g_autoptr(GUri) uri = sink_parse_url(url);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    const char *scheme = host && *host ? g_uri_get_scheme(uri) : "";
    bool is_http = g_str_equal(scheme, "http") || g_str_equal(scheme, "https");
    if (!is_http || (sink->is_valid_url && !sink->is_valid_url(uri)))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "for format '%s', 'url' must be an http or https URL such as %s",
                         sink->format, sink->url_example);
    return g_uri_join(G_URI_FLAGS_ENCODED, scheme, NULL, host, g_uri_get_port(uri), "/...", NULL,
                      NULL);
}

GBytes *sink_fetch(struct fetch request, sink_result *result)
{
    request.no_redirects = true;
    request.max_megabytes = 1;
    request.limit_name = "a webhook's response";
    request.timeout_seconds = TIMEOUT_SECONDS;
    request.details = &result->details;
    g_autoptr(GError) error = NULL;
    GBytes *body = fetch(request, &result->status, &error);
    /* The status alone decides: an oversized or truncated body does not undo a delivery. */
    if (!result->status)
        result->error = g_strdup(error ? error->message : "the receiver sent no HTTP status");
    else if (result->status / 100 != 2)
        result->error = g_strdup_printf("the receiver responded with status %d", result->status);
    return body ? body : g_bytes_new_static("", 0);
}

json_t *sink_parse_response(GBytes *body)
{
    return json_parse(body, "the response", NULL);
}

json_t *sink_fetch_json(struct fetch request, const json_t *body, sink_result *result)
{
    g_autoptr(GBytes) text = json_to_bytes(body);
    request.body = text;
    request.headers = (const char *[]){"Content-Type: application/json", NULL};
    g_autoptr(GBytes) response = sink_fetch(request, result);
    return sink_parse_response(response);
}

/* Replaces each delimited piece of `url_part`, which may be NULL, wherever `text` echoes it. */
static void redact_url_part(GString *text, const char *url_part)
{
    g_autofree char *decoded = g_uri_unescape_string(url_part, NULL);
    g_autofree char *both_forms = g_strjoin("/", url_part ? url_part : "", decoded, NULL);
    g_auto(GStrv) pieces = g_strsplit_set(both_forms, "/&=:", -1);
    for (char **piece = pieces; *piece; piece++)
        if (strlen(*piece) >= MIN_SECRET_LENGTH)
            g_string_replace(text, *piece, "...", 0);
}

void sink_add_reason(sink_result *result, const char *url, const char *reason)
{
    if (!result->error || !reason)
        return;
    g_autoptr(GUri) uri = sink_parse_url(url);
    g_autoptr(GString) redacted = g_string_new(reason);
    redact_url_part(redacted, g_uri_get_userinfo(uri));
    redact_url_part(redacted, g_uri_get_path(uri));
    redact_url_part(redacted, g_uri_get_query(uri));
    g_autofree char *valid = g_utf8_make_valid(redacted->str, -1);
    g_autofree char *truncated = g_utf8_truncate_middle(valid, MAX_REASON_CHARACTERS);
    g_autofree char *status_text = result->error;
    result->error = g_strdup_printf("%s: %s", status_text, truncated);
}
