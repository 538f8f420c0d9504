/*
 * Verifies TLS servers for libcurl and for FFmpeg: against the system's certificate authorities, or
 * against the pinned SHA-256 fingerprint of one certificate. Any thread may call these functions.
 */
#pragma once

#include "base/error.h"

#include <openssl/types.h>

enum { FINGERPRINT_LENGTH = 64 };

/* The state of one request's verification. The caller owns it and sets the first two fields. */
struct certificate_check {
    const char *pinned_fingerprint; /* normalized; if set, name, issuer and dates are not checked */
    const char *ip_address; /* must be in the certificate if the client checks no host name */
    char presented_fingerprint[FINGERPRINT_LENGTH + 1]; /* empty before a handshake */
    const char *rejection_reason;                       /* static; NULL unless rejected */
};

/* Accepts hex digits in any case, with or without colons. Returns 64 lowercase digits. */
char *certificate_normalize_fingerprint(const char *text, GError **error);

/* `check` must outlive the handshakes of `context`. */
void certificate_check_install(struct certificate_check *check, SSL_CTX *context);

/* Sets *error to why a camera's certificate was rejected, ending with the fingerprint to pin. */
bool certificate_check_fail(const struct certificate_check *check, GError **error);

/* The file of trusted authorities, or NULL for the TLS library's default, and their directory. */
const char *certificate_get_ca_file(void);
const char *certificate_get_ca_directory(void);
