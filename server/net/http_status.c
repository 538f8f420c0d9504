#include "net/http_status.h"

static const unsigned statuses[] = {
    [ERROR_INVALID_ARGUMENT] = 400,   [ERROR_UNAUTHENTICATED] = 401,
    [ERROR_PERMISSION_DENIED] = 403,  [ERROR_NOT_FOUND] = 404,
    [ERROR_METHOD_NOT_ALLOWED] = 405, [ERROR_CONFLICT] = 409,
    [ERROR_TOO_LARGE] = 413,          [ERROR_UNSUPPORTED] = 415,
    [ERROR_MISDIRECTED] = 421,        [ERROR_UNPROCESSABLE] = 422,
    [ERROR_CANCELLED] = 499, /* nginx's "client closed request"; appears in logs and metrics */
    [ERROR_INTERNAL] = 500,           [ERROR_UPSTREAM] = 502,
    [ERROR_UNAVAILABLE] = 503,        [ERROR_DISK_FULL] = 507,
};

unsigned http_status_from_error_code(enum error_code code)
{
    return statuses[code];
}

enum error_code http_status_to_error_code(unsigned status)
{
    for (enum error_code code = ERROR_INVALID_ARGUMENT; code < G_N_ELEMENTS(statuses); code++)
        if (statuses[code] == status)
            return code;
    return status < 500 ? ERROR_INVALID_ARGUMENT : ERROR_UPSTREAM;
}
