/*
 * Publishes to an ntfy topic. The body is the image if there is one, and else the text. A message
 * replaces the earlier one with its sequence id (ntfy 2.16 and later), so a retry makes no
 * duplicate.
 */
#include "events/sinks/sink.h"

static bool is_valid_url(GUri *url)
{
    return g_regex_match_simple("/[-_A-Za-z0-9]{1,64}$", g_uri_get_path(url), 0, 0);
}

/* ntfy decodes RFC 2047 in every header, so ASCII text that looks encoded is encoded too. */
static void add_header(GStrvBuilder *headers, const char *name, const char *value)
{
    if (g_str_is_ascii(value) && !strstr(value, "=?")) {
        g_strv_builder_take(headers, g_strdup_printf("%s: %s", name, value));
        return;
    }
    g_autofree char *encoded = g_base64_encode((const guchar *)value, strlen(value));
    g_strv_builder_take(headers, g_strdup_printf("%s: =?UTF-8?B?%s?=", name, encoded));
}

/* In X-Message, `\n` is a line break and has no escape; a word joiner keeps a literal one apart. */
static char *escape_line_breaks(const char *text)
{
    GString *escaped = g_string_new(text);
    g_string_replace(escaped, "\\n", "\\\u2060n", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    return g_string_free_and_steal(escaped);
}

static GStrv build_headers(const struct message *message, const char *sequence_id)
{
    static const char *const priorities[] = {
        [URGENCY_LOW] = "2", [URGENCY_NORMAL] = "3", [URGENCY_HIGH] = "5"};
    GStrvBuilder *headers = g_strv_builder_new();
    add_header(headers, "X-Title", message->title);
    add_header(headers, "X-Priority", priorities[message->urgency]);
    add_header(headers, "X-Sequence-ID", sequence_id);
    if (message->urgency == URGENCY_HIGH)
        add_header(headers, "X-Tags", "fire");
    if (message->link)
        add_header(headers, "X-Click", message->link);
    if (message->image) {
        g_autofree char *text = escape_line_breaks(message->text);
        add_header(headers, "X-Message", text);
        add_header(headers, "X-Filename", SINK_IMAGE_NAME);
    }
    add_header(headers, "Content-Type",
               message->image ? "image/jpeg" : "text/plain; charset=utf-8");
    return g_strv_builder_unref_to_strv(headers);
}

static sink_result send_message(struct sink_input input)
{
    const struct message *message = input.message;
    const char *sequence_id = input.reference ? input.reference : input.delivery->message_id;
    g_auto(GStrv) headers = build_headers(message, sequence_id);
    g_autoptr(GBytes) text = g_bytes_new_static(message->text, strlen(message->text));
    struct fetch request = {.url = input.delivery->url,
                            .headers = (const char *const *)headers,
                            .body = message->image ? message->image : text};
    sink_result result = {.reference = g_strdup(sequence_id)};
    g_autoptr(GBytes) body = sink_fetch(request, &result);
    json_auto_t *response = sink_parse_response(body);
    sink_add_reason(&result, request.url, json_get_string(response, "error"));
    return result;
}

const struct sink ntfy_sink = {
    .format = "ntfy",
    .takes_messages = true,
    .takes_images = true,
    .url_example = "https://ntfy.sh/TOPIC",
    .is_valid_url = is_valid_url,
    .send = send_message,
};
