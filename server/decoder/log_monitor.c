#include "decoder/log_monitor.h"

#include <glib.h>
#include <libavutil/log.h>
#include <stdatomic.h>

/* Some decoders log from threads of their own. */
static atomic_bool has_occurred[LOG_EVENT_CONCEALMENT + 1];

static void inspect_message(G_GNUC_UNUSED void *context, int level, const char *format,
                            G_GNUC_UNUSED va_list arguments)
{
    if (level <= AV_LOG_WARNING && g_str_has_prefix(format, "RTP: "))
        has_occurred[LOG_EVENT_PACKET_LOSS] = true;
    if (g_str_has_prefix(format, "concealing "))
        has_occurred[LOG_EVENT_CONCEALMENT] = true;
}

void log_monitor_install(void)
{
    av_log_set_callback(inspect_message);
}

bool log_monitor_take_event(enum log_event event)
{
    return atomic_exchange(&has_occurred[event], false);
}
