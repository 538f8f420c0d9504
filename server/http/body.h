/*
 * Private to http/: a request's body as it arrives, in memory or in a spool file, up to its limit.
 *
 * Bodies in memory draw on a pool. When a pool is exhausted, it evicts stalled uploads before it
 * rejects a new one. The pool's mutex, a leaf lock, guards a body until body_finish(); after that
 * only the thread that owns the request uses it.
 */
#pragma once

#include "http/http.h"

struct body {
    const struct settings *limits;
    enum body_kind kind;
    gint64 size;
    GByteArray *memory;
    int descriptor; /* of a spool file, or -1 */
    GBytes *bytes;  /* once complete and requested */

    struct body_pool *pool; /* NULL for a spooled body */
    gint64 reserved_bytes;
    GList link;                       /* in the pool's uploads while its data is this body */
    gint64 started_at, last_chunk_at; /* monotonic */
    bool is_evicted;
};

/* `content_length` is 0 if it is not known. */
bool body_open(struct body *body, const struct settings *limits, const struct route *route,
               gint64 content_length, GError **error);
bool body_append(struct body *body, const char *data, gsize size, GError **error);
/* The upload is complete. Fails if it was evicted. */
bool body_finish(struct body *body, GError **error);

/* Charges the pool for memory that a handler derives from a finished body, until body_clear(). */
bool body_reserve(struct body *body, gsize size, GError **error);

/* Replaces a finished in-memory body with its gzip or zlib decompression, under the same limits. */
bool body_decompress(struct body *body, GError **error);

/* The body owns the result. */
GBytes *body_get_bytes(struct body *body, GError **error);
void body_clear(struct body *body);
