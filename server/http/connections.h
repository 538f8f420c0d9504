/*
 * Private to http/. When connections run short, the one that has been idle longest is closed, so
 * that slow or vanished clients can never shut out a new one.
 */
#pragma once

#include <microhttpd.h>

/* Raises the process's limit on files, and returns how many connections to allow. */
unsigned connections_init(int max_connections);

void connections_notify(void *unused, struct MHD_Connection *connection, void **context,
                        enum MHD_ConnectionNotificationCode event);

/* It has just sent or been sent something. While a handler works for it, it is never closed. */
void connection_mark_active(struct MHD_Connection *connection);
void connection_mark_busy(struct MHD_Connection *connection);

int connection_socket(struct MHD_Connection *connection);
