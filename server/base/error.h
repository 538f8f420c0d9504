/*
 * Errors are GErrors whose message names the cause and, where there is one, the remedy. The caller
 * owns a GError that a function sets. Any thread may call these functions.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A GError's code. net/http_status.h maps these to and from HTTP statuses. */
enum error_code {
    /* Caused by the caller's input. */
    ERROR_INVALID_ARGUMENT = 1,
    ERROR_UNAUTHENTICATED,
    ERROR_PERMISSION_DENIED,
    ERROR_NOT_FOUND,
    ERROR_METHOD_NOT_ALLOWED,
    ERROR_CONFLICT,
    ERROR_TOO_LARGE,
    ERROR_UNSUPPORTED,
    ERROR_MISDIRECTED,
    ERROR_UNPROCESSABLE,
    ERROR_CANCELLED,
    /* Caused by this process or its environment. */
    ERROR_INTERNAL,
    ERROR_UPSTREAM,
    ERROR_UNAVAILABLE,
    ERROR_DISK_FULL,
};

/* Sets *error and returns false, so that a check reads `return fail(...)`. */
bool fail(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);

#define fail_null(...) (fail(__VA_ARGS__), NULL)

/* Reports the current errno as the reason why `action` failed on `path`. */
bool fail_errno(GError **error, const char *action, const char *path);

bool errno_is_disk_full(int number);

/* Errors raised by GLib itself map to ERROR_INTERNAL. */
enum error_code error_get_code(const GError *error);

/* Whether the caller's input caused `error`, so that a retry would fail in the same way. */
bool error_is_caused_by_input(const GError *error);

/* Replaces the code of an error that is already set, and prefixes its message with `context`. */
void error_wrap(GError **error, enum error_code code, const char *context);
