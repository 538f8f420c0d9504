/*
 * An event as plain text for people, which each chat sink escapes and lays out in its own way.
 * The functions are pure; any thread may call them.
 */
#pragma once

#include "base/json.h"
#include "geo/incident.h"

enum urgency { URGENCY_LOW, URGENCY_NORMAL, URGENCY_HIGH };

/* With these and MAX_PUBLIC_URL_BYTES, a message fits Telegram's 1024-character caption and
 * Discord's title. */
enum { MAX_TITLE_BYTES = 120, MAX_TEXT_BYTES = 600 };

/* It owns its fields. Its strings are UTF-8 with no control characters but the text's newlines. */
struct message {
    char *title, *text;
    char *link;    /* NULL without a public URL */
    GBytes *image; /* a JPEG, or NULL */
    enum urgency urgency;
};

void message_clear(struct message *message);
typedef struct message scoped_message;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scoped_message, message_clear)

/* An event's payload, whose fields it borrows. */
struct event {
    const char *type;
    gint64 time_ms;
    const json_t *data;
    gint64 alert_id; /* the alert that it is about, or the newest of its incident; else 0 */
};

struct event event_parse(const json_t *payload);

/* `incident` is that of the event's alert, if its `id` is not 0. `public_url` may be NULL. */
struct message message_compose(const struct event *event, const struct incident *incident,
                               const char *public_url);

/* The console's page for an alert; NULL if `public_url` is. The caller owns it. */
char *format_alert_link(const char *public_url, gint64 alert_id);
