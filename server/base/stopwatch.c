#include "base/stopwatch.h"

const char *const stage_names[STAGE_COUNT] = {"queue", "decode", "resize", "network", "other"};

static _Thread_local struct timing totals;

void stopwatch_add(enum stage stage, gint64 start)
{
    totals.seconds[stage] += (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

struct timing stopwatch_take(void)
{
    struct timing result = totals;
    totals = (struct timing){0};
    return result;
}
