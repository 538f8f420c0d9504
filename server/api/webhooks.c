/* The routes of webhooks and their deliveries. */
#include "store/webhooks.h"
#include "api/resources.h"
#include "events/sinks/sink.h"

static bool add_webhook(request *r, GError **error)
{
    const json_t *body = request_get_json(r);
    const char *url = json_get_string(body, "url"), *format = json_get_string(body, "format");
    const struct sink *sink = format ? sink_find(format) : &json_sink;
    g_autofree char *origin = sink_check_url(sink, url, error);
    g_autofree char *secret = origin ? json_sink_generate_secret(error) : NULL;
    if (!secret)
        return false;
    json_auto_t *record = json_pack("{s:O?, s:s, s:o, s:O?}", "name", json_object_get(body, "name"),
                                    "format", sink->format, "url", json_text(origin), "events",
                                    json_object_get(body, "events"));
    json_t *webhook = store_add_webhook(get_store(r), url, secret, record, error);
    if (sink == &json_sink) /* the only response that has it */
        json_object_set_new(webhook, "secret", json_string(secret));
    return reply_json(r, 201, webhook);
}

static bool list_webhooks(request *r, GError **error)
{
    return reply_page(r, store_list_webhooks(get_store(r), get_page(r), error));
}

static bool get_webhook(request *r, GError **error)
{
    return reply_json(r, 200,
                      store_get_webhook(get_store(r), get_integer_parameter(r, "id"), error));
}

static bool delete_webhook(request *r, GError **error)
{
    return store_delete_webhook(get_store(r), get_integer_parameter(r, "id"), error);
}

static bool test_webhook(request *r, GError **error)
{
    json_t *delivery = store_test_webhook(get_store(r), get_integer_parameter(r, "id"), error);
    return reply_json(r, 202, delivery);
}

static bool list_deliveries(request *r, GError **error)
{
    gint64 id = get_integer_parameter(r, "id");
    return reply_page(r, store_list_deliveries(get_store(r), id, get_page(r), error));
}

const struct route webhook_routes[] = {
    {"addWebhook", add_webhook, .body = BODY_JSON},
    {"listWebhooks", list_webhooks, .body = BODY_NONE},
    {"getWebhook", get_webhook, .body = BODY_NONE},
    {"deleteWebhook", delete_webhook, .body = BODY_NONE},
    {"testWebhook", test_webhook, .body = BODY_NONE},
    {"listDeliveries", list_deliveries, .body = BODY_NONE},
    {0},
};
