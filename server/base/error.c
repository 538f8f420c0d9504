#include "base/error.h"

#include <errno.h>

static GQuark get_domain(void)
{
    return g_quark_from_static_string("firetower");
}

bool fail(GError **error, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error_literal(error, get_domain(), (int)code, message);
    return false;
}

bool errno_is_disk_full(int number)
{
    return number == ENOSPC || number == EDQUOT || number == EFBIG;
}

bool fail_errno(GError **error, const char *action, const char *path)
{
    enum error_code code = errno_is_disk_full(errno) ? ERROR_DISK_FULL : ERROR_INTERNAL;
    return fail(error, code, "cannot %s %s: %s", action, path, g_strerror(errno));
}

enum error_code error_get_code(const GError *error)
{
    return error->domain == get_domain() ? (enum error_code)error->code : ERROR_INTERNAL;
}

bool error_is_caused_by_input(const GError *error)
{
    return error_get_code(error) < ERROR_INTERNAL;
}

void error_wrap(GError **error, enum error_code code, const char *context)
{
    if (!error)
        return;
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail(error, code, "%s: %s", context, cause->message);
}
