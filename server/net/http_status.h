/* The mapping between error codes and HTTP statuses. Stateless; any thread may call it. */
#pragma once

#include "base/error.h"

unsigned http_status_from_error_code(enum error_code code);

/* A status without a code maps to ERROR_INVALID_ARGUMENT below 500, otherwise to ERROR_UPSTREAM. */
enum error_code http_status_to_error_code(unsigned status);
