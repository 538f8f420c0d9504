/*
 * Applies the address policy and certificate verification to FFmpeg, which has no hook for either
 * and follows RTSP redirects itself. This executable defines connect() and SSL_CTX_new(), and the
 * dynamic linker binds FFmpeg's calls to those definitions, so every connection is checked after
 * name resolution. Until network_guard_configure() is called, all are rejected. Main thread only.
 */
#pragma once

#include "base/error.h"

/* `tls_fingerprint` may be NULL, and must stay valid. */
bool network_guard_configure(char **allowed_networks, const char *tls_fingerprint, GError **error);

/* Returns false, with the cause, if the last connection or handshake was rejected. */
bool network_guard_check(GError **error);
