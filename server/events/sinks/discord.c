/* Discord's Execute Webhook and Edit Webhook Message. A reference is the message's id. */
#include "events/sinks/sink.h"

#include <math.h>

static char *escape_markdown(const char *text)
{
    GString *escaped = g_string_new(NULL);
    for (const char *c = text; *c; c++) {
        if (strchr("\\*_~`|<>[]#@", *c))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *c);
    }
    return g_string_free_and_steal(escaped);
}

static json_t *build_payload(const struct message *message)
{
    static const int colors[] = {
        [URGENCY_LOW] = 0x808080, [URGENCY_NORMAL] = 0xE0A000, [URGENCY_HIGH] = 0xD02010};
    g_autofree char *title = escape_markdown(message->title);
    g_autofree char *description = escape_markdown(message->text);
    json_t *embed = json_pack("{s:s, s:s, s:s*, s:i}", "title", title, "description", description,
                              "url", message->link, "color", colors[message->urgency]);
    /* An edit keeps only the attachments that it lists, so the image is replaced. */
    json_t *attachments = json_array();
    if (message->image) {
        json_object_set_new(embed, "image",
                            json_pack("{s:s}", "url", "attachment://" SINK_IMAGE_NAME));
        json_array_append_new(attachments,
                              json_pack("{s:i, s:s}", "id", 0, "filename", SINK_IMAGE_NAME));
    }
    return json_pack("{s:[o], s:o, s:{s:[]}}", "embeds", embed, "attachments", attachments,
                     "allowed_mentions", "parse");
}

/* The user's query, which may name a thread, is kept. `wait` makes Discord report the result. */
static char *build_url(const char *webhook_url, const char *message_id)
{
    g_autoptr(GUri) url = sink_parse_url(webhook_url);
    const char *path = g_uri_get_path(url), *query = g_uri_get_query(url);
    if (message_id) {
        g_autofree char *message_path = g_build_path("/", path, "messages", message_id, NULL);
        return sink_replace_url_parts(url, message_path, query);
    }
    g_autofree char *wait_query = g_strjoin("&", "wait=true", query, NULL);
    return sink_replace_url_parts(url, path, wait_query);
}

static json_t *send_payload(struct fetch request, const struct message *message,
                            sink_result *result)
{
    json_auto_t *payload = build_payload(message);
    if (!message->image)
        return sink_fetch_json(request, payload, result);
    g_autoptr(GBytes) payload_text = json_to_bytes(payload);
    request.form = (const struct fetch_form_part[]){
        {"payload_json", payload_text, "application/json", NULL},
        {"files[0]", message->image, "image/jpeg", SINK_IMAGE_NAME},
        {0},
    };
    g_autoptr(GBytes) body = sink_fetch(request, result);
    return sink_parse_response(body);
}

static sink_result send_message(struct sink_input input)
{
    g_autofree char *url = build_url(input.delivery->url, input.reference);
    struct fetch request = {.url = url, .method = input.reference ? "PATCH" : NULL};
    sink_result result = {0};
    json_auto_t *response = send_payload(request, input.message, &result);
    sink_add_reason(&result, input.delivery->url, json_get_string(response, "message"));
    result.details.retry_after_seconds =
        fmax(result.details.retry_after_seconds, json_get_number(response, "retry_after"));
    const char *id = json_get_string(response, "id");
    if (id && g_ascii_string_to_unsigned(id, 10, 0, G_MAXUINT64, NULL, NULL))
        result.reference = g_strdup(id);
    return result;
}

const struct sink discord_sink = {
    .format = "discord",
    .takes_messages = true,
    .takes_images = true,
    .url_example = "https://discord.com/api/webhooks/ID/TOKEN",
    .send = send_message,
};
