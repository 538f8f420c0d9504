#include "events/chat.h"

#include "base/times.h"
#include "events/alert_image.h"
#include "store/incidents.h"

enum { RECENT_MESSAGE_MS = 15 * 60 * 1000 };

static bool has_verdict_other_than_fire(const struct incident *incident)
{
    for (guint i = 0; i < incident->alerts->len; i++) {
        const char *verdict = g_array_index(incident->alerts, struct alert_bearing, i).verdict;
        if (*verdict && !g_str_equal(verdict, "fire"))
            return true;
    }
    return false;
}

/*
 * An edit makes no sound. So a new alert replaces its incident's message only if that is recent
 * and has not been explained away; else a fire could hide in a message that nobody reads again.
 */
static char *find_message_to_replace(struct store *store, const struct delivery *delivery,
                                     const struct event *event, const struct incident *incident)
{
    if (!g_str_has_suffix(event->type, ".opened"))
        return store_find_message(store, delivery->webhook_id, event->alert_id, 0);
    if (has_verdict_other_than_fire(incident))
        return NULL;
    return store_find_message(store, delivery->webhook_id, event->alert_id,
                              time_now() - RECENT_MESSAGE_MS);
}

/* Whether a different request might succeed where this one did not. */
static bool is_request_rejected(const sink_result *result)
{
    static const int statuses[] = {400, 403, 404, 405, 413, 415, 501, 507};
    for (gsize i = 0; i < G_N_ELEMENTS(statuses); i++)
        if (result->error && result->status == statuses[i])
            return true;
    return false;
}

/* The text must arrive even if attachments are off or over quota, or the uplink is too slow. */
static sink_result send_with_text_fallback(const struct sink *sink, struct sink_input input)
{
    sink_result result = sink->send(input);
    bool is_interrupted = !result.status && result.details.was_sent;
    if (!input.message->image || !(is_interrupted || is_request_rejected(&result)))
        return result;
    sink_result_clear(&result);
    struct message text_only = *input.message;
    text_only.image = NULL;
    input.message = &text_only;
    return sink->send(input);
}

sink_result chat_deliver(struct store *store, const struct delivery *delivery,
                         const char *public_url, gint64 *alert_id)
{
    const struct sink *sink = sink_find(delivery->format);
    json_auto_t *payload = json_loads(delivery->payload, 0, NULL);
    struct event event = event_parse(payload);
    g_auto(scoped_incident) incident = store_load_alert_incident(store, event.alert_id);
    g_auto(scoped_message) message = message_compose(&event, &incident, public_url);
    if (sink->takes_images && event.alert_id)
        message.image = alert_image_render(store, event.alert_id);

    g_autofree char *reference = find_message_to_replace(store, delivery, &event, &incident);
    if (reference) {
        sink_result result =
            send_with_text_fallback(sink, (struct sink_input){delivery, &message, reference});
        g_clear_pointer(&result.reference, g_free);
        if (!is_request_rejected(&result))
            return result;
        sink_result_clear(&result); /* the message was deleted, or is too old to edit */
    }
    *alert_id = event.alert_id;
    return send_with_text_fallback(sink, (struct sink_input){delivery, &message, NULL});
}
