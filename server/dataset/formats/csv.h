/* A parser of RFC 4180 text with any delimiter. It has no state, so any thread may call it. */
#pragma once

#include "base/error.h"

struct csv_cursor {
    const char *position;
    int line; /* 1-based, of `position` */
    char delimiter;
};

/*
 * Returns the next record's fields, without surrounding white space, or NULL at the end of the
 * text. Sets *line to where the record starts. Fails if a quote is never closed.
 */
GStrv csv_read_record(struct csv_cursor *cursor, int *line, GError **error);
