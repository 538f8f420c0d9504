/* Posts the event itself, signed as Standard Webhooks specifies. */
#include "base/secrets.h"
#include "base/times.h"
#include "events/sinks/sink.h"

static const char SECRET_PREFIX[] = "whsec_";

char *json_sink_generate_secret(GError **error)
{
    guint8 key[SECRET_BYTES];
    if (!secret_generate(key, error))
        return NULL;
    g_autofree char *encoded = g_base64_encode(key, sizeof key);
    return g_strconcat(SECRET_PREFIX, encoded, NULL);
}

static char *compute_signature(const struct delivery *delivery, const char *timestamp)
{
    gsize key_size;
    g_autofree guchar *key = g_base64_decode(delivery->secret + strlen(SECRET_PREFIX), &key_size);
    g_autofree char *content =
        g_strjoin(".", delivery->message_id, timestamp, delivery->payload, NULL);
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key, key_size);
    guint8 digest[SECRET_BYTES];
    gsize digest_size = sizeof digest;
    g_hmac_update(hmac, (const guchar *)content, -1);
    g_hmac_get_digest(hmac, digest, &digest_size);
    return g_base64_encode(digest, digest_size);
}

static sink_result send_event(struct sink_input input)
{
    const struct delivery *delivery = input.delivery;
    g_autofree char *timestamp = g_strdup_printf("%" G_GINT64_FORMAT, time_now() / MILLISECONDS);
    g_autofree char *signature = compute_signature(delivery, timestamp);
    g_autofree char *id_header = g_strconcat("webhook-id: ", delivery->message_id, NULL);
    g_autofree char *timestamp_header = g_strconcat("webhook-timestamp: ", timestamp, NULL);
    g_autofree char *signature_header = g_strconcat("webhook-signature: v1,", signature, NULL);
    const char *headers[] = {"Content-Type: application/json", id_header, timestamp_header,
                             signature_header, NULL};
    g_autoptr(GBytes) body = g_bytes_new_static(delivery->payload, strlen(delivery->payload));
    struct fetch request = {.url = delivery->url, .body = body, .headers = headers};
    sink_result result = {0};
    g_bytes_unref(sink_fetch(request, &result));
    return result;
}

const struct sink json_sink = {
    .format = "json",
    .url_example = "https://example.org/hooks/fire",
    .send = send_event,
};
