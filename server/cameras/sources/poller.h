/*
 * Schedules the cameras that have a URL, retries failures with backoff, and has the monitor check
 * for silent cameras. One scheduler thread starts each poll on a thread of its own.
 */
#pragma once

#include "cameras/monitor.h"

/* Borrows its arguments for the rest of the process. */
void poller_start(struct store *camera_store, camera_monitor *cameras);

/* The camera was added, changed or deleted. Any thread may call it. */
void poller_notify_change(const char *name);
