/*
 * Private to api/: long polling for changes to jobs. Each waiting request occupies a handler
 * thread, so their number is limited.
 */
#pragma once

#include "http/http.h"

typedef struct waiter {
    const request *request;
    gint64 deadline; /* monotonic */
    guint64 seen_version;
    bool is_counted;
} waiter;

/* For `seconds` at most. With too many waiting already, it is a ERROR_UNAVAILABLE. */
bool waiter_init(waiter *w, const request *r, double seconds, GError **error);
void waiter_clear(waiter *w);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(waiter, waiter_clear)

/* Returns at once the first time, then on a change. False after the deadline or a disconnect. */
bool waiter_next(waiter *w);
