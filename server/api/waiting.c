#include "api/waiting.h"

#include "api/resources.h"

#include <stdatomic.h>

enum { MAX_WAITERS = 200 };

static atomic_int waiter_count;

bool waiter_init(waiter *w, const request *r, double seconds, GError **error)
{
    *w = (waiter){r, g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC),
                  .is_counted = seconds > 0};
    return !w->is_counted || ++waiter_count <= MAX_WAITERS ||
           fail(error, ERROR_UNAVAILABLE, "%d clients are already waiting for jobs; try again",
                MAX_WAITERS);
}

void waiter_clear(waiter *w)
{
    waiter_count -= w->is_counted;
    w->is_counted = false;
}

bool waiter_next(waiter *w)
{
    for (;;) {
        gint64 next_check = MIN(w->deadline, g_get_monotonic_time() + G_USEC_PER_SEC);
        bool changed = store_wait_for_jobs(get_store(w->request), &w->seen_version, next_check);
        if (request_is_disconnected(w->request))
            return false;
        if (changed || next_check == w->deadline || g_get_monotonic_time() < next_check)
            return changed;
    }
}
