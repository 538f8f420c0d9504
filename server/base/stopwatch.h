/* The time that a prediction spends in each stage. The totals are thread-local. */
#pragma once

#include <glib.h>

enum stage { STAGE_QUEUE, STAGE_DECODE, STAGE_RESIZE, STAGE_NETWORK, STAGE_OTHER, STAGE_COUNT };

extern const char *const stage_names[STAGE_COUNT];

struct timing {
    double seconds[STAGE_COUNT];
};

/* Adds the time since `start`, a g_get_monotonic_time(). */
void stopwatch_add(enum stage stage, gint64 start);

/* Returns this thread's totals, and starts them again from zero. */
struct timing stopwatch_take(void);
