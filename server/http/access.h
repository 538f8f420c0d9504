/*
 * Private to http/: authentication and authorization. The state is set at startup, and is
 * read-only on the network thread.
 */
#pragma once

#include "http/http.h"

#include <microhttpd.h>

/*
 * A token is required off loopback, and beside any restricted token. Without --token, this then
 * loads or generates the one in the data directory. The settings must outlive the server.
 */
bool access_init(const struct settings *server_settings, bool is_loopback, GError **error);

/* Sets *role, and fails unless that role has the `required` access. */
bool access_check(struct MHD_Connection *connection, enum access required, enum role *role,
                  GError **error);
