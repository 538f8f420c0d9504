/*
 * The Telegram Bot API. The webhook's URL has the bot's token in its path, and `chat_id` and any
 * other parameters in its query. No parse_mode is set, so all text is literal. A reference is
 * "photo:ID" or "text:ID", since the two kinds of message are edited by different methods.
 */
#include "events/sinks/sink.h"

#include <math.h>

static const char PHOTO_PREFIX[] = "photo:", TEXT_PREFIX[] = "text:";

/* The path up to and including /botTOKEN, or NULL. A method name may follow it. */
static char *get_bot_path(GUri *url)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^(.*/bot[^/]+)(?:/[A-Za-z]*)?$", g_uri_get_path(url), 0, 0);
    return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

/* The URL's query as an object of strings. */
static json_t *parse_query(GUri *url)
{
    json_t *parameters = json_object();
    GUriParamsIter iterator;
    const char *query = g_uri_get_query(url);
    g_uri_params_iter_init(&iterator, query ? query : "", -1, "&", G_URI_PARAMS_NONE);
    for (char *name, *value; g_uri_params_iter_next(&iterator, &name, &value, NULL);) {
        json_object_set_new(parameters, name, json_string(value));
        g_free(name);
        g_free(value);
    }
    json_object_del(parameters, "parse_mode");
    return parameters;
}

static bool is_valid_url(GUri *url)
{
    g_autofree char *bot_path = get_bot_path(url);
    json_auto_t *parameters = parse_query(url);
    return bot_path && json_string_length(json_object_get(parameters, "chat_id")) > 0;
}

/* `parameters` is an object of strings. */
static json_t *upload_photo(struct fetch request, json_t *parameters, GBytes *photo,
                            sink_result *result)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autofree struct fetch_form_part *form =
        g_new0(struct fetch_form_part, json_object_size(parameters) + 2);
    struct fetch_form_part *part = form;
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value) {
        GBytes *content = g_bytes_new_static(json_string_value(value), json_string_length(value));
        g_ptr_array_add(values, content);
        *part++ = (struct fetch_form_part){.name = name, .content = content};
    }
    *part = (struct fetch_form_part){"photo", photo, "image/jpeg", SINK_IMAGE_NAME};
    request.form = form;
    g_autoptr(GBytes) body = sink_fetch(request, result);
    return sink_parse_response(body);
}

static json_t *call_method(struct sink_input input, bool is_photo, sink_result *result)
{
    const struct message *message = input.message;
    g_autoptr(GUri) webhook_url = sink_parse_url(input.delivery->url);
    json_auto_t *parameters = parse_query(webhook_url);
    g_autofree char *text = g_strjoin("\n", message->title, message->text, message->link, NULL);
    json_object_set_new(parameters, is_photo ? "caption" : "text", json_string(text));
    const char *method = is_photo ? "sendPhoto" : "sendMessage";
    if (input.reference) {
        method = is_photo ? "editMessageCaption" : "editMessageText";
        gint64 message_id = g_ascii_strtoll(strchr(input.reference, ':') + 1, NULL, 10);
        json_object_set_new(parameters, "message_id", json_integer(message_id));
    }

    g_autofree char *bot_path = get_bot_path(webhook_url);
    g_autofree char *path = g_strjoin("/", bot_path, method, NULL);
    g_autofree char *url = sink_replace_url_parts(webhook_url, path, NULL);
    struct fetch request = {.url = url};
    if (is_photo && !input.reference)
        return upload_photo(request, parameters, message->image, result);
    return sink_fetch_json(request, parameters, result);
}

static sink_result send_message(struct sink_input input)
{
    bool is_photo = input.reference ? g_str_has_prefix(input.reference, PHOTO_PREFIX)
                                    : input.message->image != NULL;
    sink_result result = {0};
    json_auto_t *response = call_method(input, is_photo, &result);
    const char *description = json_get_string(response, "description");
    /* An edit that changes nothing is a 400, and the message is already right. */
    if (input.reference && description && strstr(description, "message is not modified"))
        g_clear_pointer(&result.error, g_free);
    sink_add_reason(&result, input.delivery->url, description);
    double retry_after = json_get_number(json_object_get(response, "parameters"), "retry_after");
    result.details.retry_after_seconds = fmax(result.details.retry_after_seconds, retry_after);
    gint64 message_id = json_get_integer(json_object_get(response, "result"), "message_id");
    if (message_id)
        result.reference = g_strdup_printf("%s%" G_GINT64_FORMAT,
                                           is_photo ? PHOTO_PREFIX : TEXT_PREFIX, message_id);
    return result;
}

const struct sink telegram_sink = {
    .format = "telegram",
    .takes_messages = true,
    .takes_images = true,
    .url_example = "https://api.telegram.org/botTOKEN/sendMessage?chat_id=CHAT",
    .is_valid_url = is_valid_url,
    .send = send_message,
};
