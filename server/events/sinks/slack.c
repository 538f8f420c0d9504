/*
 * Posts to a Slack incoming webhook. That API can neither upload a file nor edit a message, so
 * there is no image, and each update is a new message.
 */
#include "events/sinks/sink.h"

enum { MAX_HEADER_LENGTH = 150, MAX_SECTION_LENGTH = 3000 };

/* Escapes Slack's three control characters, and stops before `max_length` bytes are exceeded. */
static char *escape_text(const char *text, gsize max_length)
{
    GString *escaped = g_string_new(NULL);
    for (const char *c = text; *c; c = g_utf8_next_char(c)) {
        gsize previous_length = escaped->len;
        switch (*c) {
        case '&': g_string_append(escaped, "&amp;"); break;
        case '<': g_string_append(escaped, "&lt;"); break;
        case '>': g_string_append(escaped, "&gt;"); break;
        default: g_string_append_unichar(escaped, g_utf8_get_char(c));
        }
        if (escaped->len > max_length) {
            g_string_truncate(escaped, previous_length);
            break;
        }
    }
    return g_string_free_and_steal(escaped);
}

static json_t *build_plain_block(const char *type, const char *text, gsize max_length)
{
    g_autofree char *escaped = escape_text(text, max_length);
    return json_pack("{s:s, s:{s:s, s:s, s:b}}", "type", type, "text", "type", "plain_text", "text",
                     escaped, "emoji", false);
}

static json_t *build_link_block(const char *link)
{
    g_autofree char *escaped = escape_text(link, MAX_SECTION_LENGTH);
    return json_pack("{s:s, s:{s:s, s:o, s:b}}", "type", "section", "text", "type", "mrkdwn",
                     "text", json_sprintf("<%s|Open in firetower>", escaped), "verbatim", true);
}

static json_t *build_payload(const struct message *message)
{
    /* Push notifications show the top-level text instead of the blocks. */
    g_autofree char *summary = g_strjoin("\n", message->title, message->text, NULL);
    g_autofree char *escaped_summary = escape_text(summary, MAX_SECTION_LENGTH);
    return json_pack("{s:s, s:b, s:b, s:[o, o, o*]}", "text", escaped_summary, "mrkdwn", false,
                     "unfurl_links", false, "blocks",
                     build_plain_block("header", message->title, MAX_HEADER_LENGTH),
                     build_plain_block("section", message->text, MAX_SECTION_LENGTH),
                     message->link ? build_link_block(message->link) : NULL);
}

static sink_result send_message(struct sink_input input)
{
    json_auto_t *payload = build_payload(input.message);
    g_autoptr(GBytes) body = json_to_bytes(payload);
    struct fetch request = {.url = input.delivery->url,
                            .headers = (const char *[]){"Content-Type: application/json", NULL},
                            .body = body};
    sink_result result = {0};
    g_autoptr(GBytes) response = sink_fetch(request, &result);
    /* Slack's errors are plain identifiers, such as channel_is_archived. */
    g_autofree char *reason =
        g_strndup(g_bytes_get_data(response, NULL), g_bytes_get_size(response));
    if (reason && g_str_is_ascii(reason) && g_regex_match_simple("^[a-z_]+$", reason, 0, 0))
        sink_add_reason(&result, request.url, reason);
    return result;
}

const struct sink slack_sink = {
    .format = "slack",
    .takes_messages = true,
    .url_example = "https://hooks.slack.com/services/TEAM/BOT/TOKEN",
    .send = send_message,
};
