#include "events/message.h"

#include "base/times.h"
#include "cameras/alert.h"

#include <math.h>

/* A message under construction. */
struct builder {
    GString *title, *text;
};

void message_clear(struct message *message)
{
    g_free(message->title);
    g_free(message->text);
    g_free(message->link);
    g_bytes_unref(message->image);
}

struct event event_parse(const json_t *payload)
{
    struct event event = {.type = json_get_string(payload, "type"),
                          .time_ms = json_get_time(payload, "timestamp"),
                          .data = json_object_get(payload, "data")};
    if (g_str_has_prefix(event.type, "alert.")) {
        event.alert_id = json_get_integer(event.data, "id");
    } else if (g_str_has_prefix(event.type, "incident.")) {
        const json_t *ids = json_object_get(event.data, "alerts");
        event.alert_id = json_integer_value(json_array_get(ids, json_array_size(ids) - 1));
    }
    return event;
}

/* Control characters in class names and camera errors could forge a line or a header. */
static void append_user_text(GString *text, const char *user_text)
{
    for (const char *c = user_text; c && *c; c = g_utf8_next_char(c)) {
        gunichar character = g_utf8_get_char(c);
        bool is_blank = g_unichar_iscntrl(character) || g_unichar_isspace(character);
        g_string_append_unichar(text, is_blank ? ' ' : character);
    }
}

static void append_time(GString *text, const char *name, gint64 time_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_ms / MILLISECONDS);
    g_autofree char *formatted = g_date_time_format(time, "%Y-%m-%d %H:%M:%S");
    g_string_append_printf(text, "%s: %s UTC\n", name, formatted);
}

static void append_bearing(GString *text, double bearing)
{
    static const char *const points[] = {"N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE",
                                         "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"};
    gsize index = (gsize)lround(bearing / 22.5) % G_N_ELEMENTS(points);
    g_string_append_printf(text, "%.1f degrees (%s)", bearing, points[index]);
}

/* NULL for an open alert without a verdict. */
static const char *describe_outcome(bool is_open, const char *verdict)
{
    if (g_strcmp0(verdict, "false_alarm") == 0)
        return "False alarm";
    if (g_strcmp0(verdict, "other_smoke") == 0)
        return "Other smoke";
    if (!is_open)
        return "Closed";
    return g_strcmp0(verdict, "fire") == 0 ? "Confirmed fire" : NULL;
}

static void append_close_reason(GString *text, const struct event *event)
{
    static const char *const reasons[CLOSE_REASON_COUNT] = {
        [CLOSE_QUIET] = "no longer sees it",
        [CLOSE_GAP] = "had a gap in its frames, so the fire may still be burning",
        [CLOSE_OPERATOR] = "had its alert closed by an operator",
        [CLOSE_CAMERA_DELETED] = "was deleted",
    };
    if (!g_str_has_prefix(event->type, "alert."))
        return;
    const char *reason = reasons[alert_parse(event->data).close_reason];
    if (reason)
        g_string_append_printf(text, "Camera %s %s.\n", json_get_string(event->data, "camera"),
                               reason);
}

static void compose_alert(struct builder *builder, const struct event *event)
{
    struct alert alert = alert_parse(event->data);
    const char *outcome = describe_outcome(alert.is_open, json_get_string(event->data, "verdict"));
    g_string_printf(builder->title, "%s: camera %s, ", outcome ? outcome : "Alert",
                    json_get_string(event->data, "camera"));
    append_user_text(builder->title, alert.label);

    append_time(builder->text, "First seen", alert.first_seen);
    if (isfinite(alert.bearing)) {
        g_string_append(builder->text, "Bearing: ");
        append_bearing(builder->text, alert.bearing);
        g_string_append_c(builder->text, '\n');
    }
    if (isfinite(alert.latitude) && isfinite(alert.longitude))
        g_string_append_printf(builder->text, "Camera position: %.5f, %.5f\n", alert.latitude,
                               alert.longitude);
    g_string_append_printf(builder->text, "Peak score: %.2f\n", (double)alert.score);
    if (!alert.is_open)
        append_time(builder->text, "Closed", alert.closed_at);
}

static void compose_incident(struct builder *builder, const struct incident *incident)
{
    GString *text = builder->text;
    const struct position_estimate *position = &incident->position;
    if (incident->has_position)
        g_string_append_printf(text, "Position: %.5f, %.5f (within %.0f m)\n",
                               position->point.latitude, position->point.longitude,
                               ceil(position->radius_meters));
    const struct alert_bearing *alerts = &g_array_index(incident->alerts, struct alert_bearing, 0);
    gint64 first_seen_ms = G_MAXINT64;
    for (guint i = 0; i < incident->alerts->len; i++)
        first_seen_ms = MIN(first_seen_ms, alerts[i].first_seen_ms);
    append_time(text, "First seen", first_seen_ms);

    g_string_printf(builder->title, "%s %" G_GINT64_FORMAT ": cameras",
                    incident->is_open ? "Incident" : "Closed incident", incident->id);
    for (guint i = 0; i < incident->alerts->len; i++) {
        g_string_append_printf(builder->title, "%s %s", i ? "," : "", alerts[i].camera);
        g_string_append_printf(text, "Bearing from %s: ", alerts[i].camera);
        append_bearing(text, alerts[i].line.bearing);
        const char *outcome = describe_outcome(alerts[i].is_open, alerts[i].verdict);
        if (outcome)
            g_string_append_printf(text, " - %s", outcome);
        g_string_append_c(text, '\n');
    }
}

static void compose_camera(struct builder *builder, const struct event *event)
{
    const char *change = strchr(event->type, '.') + 1;
    const char *cause = json_get_string(event->data, "error");
    g_string_printf(builder->title, "Camera %s: %s", json_get_string(event->data, "name"), change);
    append_time(builder->text, "Time", event->time_ms);
    if (cause) {
        g_string_append(builder->text, "Cause: ");
        append_user_text(builder->text, cause);
    }
}

static enum urgency get_urgency(const struct event *event)
{
    if (g_str_has_suffix(event->type, ".opened"))
        return URGENCY_HIGH;
    if (event->alert_id)
        return g_str_equal(event->type, "alert.judged") &&
                       json_field_is(event->data, "verdict", "fire")
                   ? URGENCY_NORMAL
                   : URGENCY_LOW;
    bool is_routine =
        g_str_equal(event->type, "camera.recovered") || g_str_equal(event->type, "camera.night");
    return is_routine ? URGENCY_LOW : URGENCY_NORMAL;
}

/* Frees `text`, and returns its content, cut at a character boundary to at most `max_bytes`. */
static char *finish_text(GString *text, gsize max_bytes)
{
    static const char ellipsis[] = "...";
    if (text->len > max_bytes) {
        const char *limit = text->str + max_bytes - strlen(ellipsis);
        g_string_truncate(text, (gsize)(g_utf8_prev_char(limit + 1) - text->str));
        g_string_append(text, ellipsis);
    }
    return g_strchomp(g_string_free_and_steal(text));
}

static char *format_link(const char *public_url, const char *page)
{
    return public_url ? g_build_path("/", public_url, page, NULL) : NULL;
}

char *format_alert_link(const char *public_url, gint64 alert_id)
{
    g_autofree char *page = g_strdup_printf("#/alerts/%" G_GINT64_FORMAT, alert_id);
    return format_link(public_url, page);
}

struct message message_compose(const struct event *event, const struct incident *incident,
                               const char *public_url)
{
    struct builder builder = {g_string_new(NULL), g_string_new(NULL)};
    char *link;
    if (event->alert_id) {
        if (incident->id)
            compose_incident(&builder, incident);
        else
            compose_alert(&builder, event);
        append_close_reason(builder.text, event);
        link = format_alert_link(public_url, event->alert_id);
    } else if (g_str_has_prefix(event->type, "camera.")) {
        compose_camera(&builder, event);
        g_autofree char *page =
            g_strconcat("#/cameras/", json_get_string(event->data, "name"), NULL);
        link = format_link(public_url, page);
    } else {
        g_string_assign(builder.title, "Test message from firetower");
        append_time(builder.text, "Time", event->time_ms);
        link = format_link(public_url, "#/");
    }
    return (struct message){.title = finish_text(builder.title, MAX_TITLE_BYTES),
                            .text = finish_text(builder.text, MAX_TEXT_BYTES),
                            .link = link,
                            .urgency = get_urgency(event)};
}
