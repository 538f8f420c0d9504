/* Private to http/: the listening socket. Called once for each address, at startup. */
#pragma once

#include "base/error.h"

struct listening_socket {
    int descriptor;
    bool is_loopback;
    char *local_url; /* where this machine reaches it; owned by the caller */
};

/* `address` is HOST:PORT. */
bool listener_open(struct listening_socket *result, const char *address, const char *scheme,
                   GError **error);
