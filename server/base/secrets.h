/* Random secrets, constant-time comparison and content hashes. Stateless and thread-safe. */
#pragma once

#include "base/error.h"

enum { SECRET_BYTES = 32 };

bool secret_generate(guint8 secret[SECRET_BYTES], GError **error);

/* Compares in constant time. A NULL `secret` matches nothing. */
bool secret_matches(const char *candidate, const char *secret);

/* SHA-256, in hexadecimal. */
char *sha256_hex(GBytes *content);
