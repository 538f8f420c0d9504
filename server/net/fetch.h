/*
 * Outgoing HTTP, through libcurl. Any thread may call fetch(), which blocks; the caller owns the
 * returned body.
 */
#pragma once

#include "base/error.h"

struct certificate_check;

enum trust {
    TRUST_NONE,   /* a user's URL: held to the address policy, with no proxy */
    TRUST_SERVER, /* our own server, with no proxy */
    TRUST_PROBE,  /* the same at its own address, which its certificate does not name */
    TRUST_HUB,    /* the operator's model hub, through any proxy in the environment */
};

struct fetch_form_part {
    const char *name;
    GBytes *content;
    const char *media_type, *file_name; /* either may be NULL */
};

/* What a caller needs to decide when to retry. */
struct fetch_details {
    bool was_sent;              /* a connection was made, and the request was written to it */
    double retry_after_seconds; /* from Retry-After or an exhausted RateLimit; else 0 */
};

struct fetch {
    const char *url;
    enum trust trust;
    const char *method; /* GET if NULL */
    GBytes *body;
    const struct fetch_form_part *form; /* a multipart body instead, ended by a NULL name */
    struct fetch_details *details;      /* if set, it is filled in, on failure too */
    const char *token;
    const char *username, *password; /* or in the URL */
    bool negotiate_auth;             /* by Digest if the other side offers it; else Basic at once */
    const char *const *headers;      /* whole lines, ended by NULL */
    bool no_redirects;
    bool public_only;   /* with TRUST_NONE, ignores --allow-net */
    bool accepts_mjpeg; /* the body of an MJPEG stream is then its first complete frame */
    struct certificate_check *certificate; /* a camera's, which may be pinned; or NULL */
    gint64 max_megabytes;
    const char *limit_name;     /* the flag behind max_megabytes */
    int timeout_seconds;        /* 0 waits for as long as data flows */
    bool disable_stall_timeout; /* the other side may work for long before it answers */

    /* If set, it takes the body piece by piece. `fraction` is 0 if the length is not known. */
    bool (*on_data)(void *context, const char *data, gsize size, double fraction, GError **error);
    /* Otherwise, if this is set, it must approve each growth of the body by `size` bytes. */
    bool (*reserve_memory)(void *context, gsize size, GError **error);
    void *context;
};

/* Reads --allow-net. Call it before any thread starts. */
bool fetch_init(GError **error);

/*
 * The response's body, whatever its *status, which is set even if the body then fails. Errors never
 * repeat the URL, which may hold a password.
 */
GBytes *fetch(struct fetch request, int *status, GError **error);

/* An http(s) URL without its login, its query, and any secret in its path. Any other is an error.
 */
char *url_redact(const char *url, GError **error);
