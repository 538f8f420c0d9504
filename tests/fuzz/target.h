#pragma once

#include "base/json.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A parser gives a result or a reason, and never both. */
static inline void require_one_of(const void *result, const GError *error)
{
    if (!result == !error)
        abort();
}
