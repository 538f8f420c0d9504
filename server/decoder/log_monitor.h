/*
 * Watches FFmpeg's log for two events that its API does not report in time. It prints nothing,
 * because FFmpeg's messages can contain a URL's login. Main thread only.
 */
#pragma once

#include <stdbool.h>

enum log_event {
    LOG_EVENT_PACKET_LOSS, /* a gap in RTP sequence numbers */
    LOG_EVENT_CONCEALMENT, /* a decoder filled in the damaged part of a frame */
};

void log_monitor_install(void);

/* Whether `event` occurred since the previous call for it. */
bool log_monitor_take_event(enum log_event event);
