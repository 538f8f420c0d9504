#include "net/fetch.h"

#include "base/settings.h"
#include "net/address.h"
#include "net/certificate.h"
#include "net/mjpeg.h"
#include "net/url_path.h"

#include <curl/curl.h>

enum { CONNECT_SECONDS = 10, STALL_SECONDS = 90, MAX_REDIRECTS = 5 };

static struct subnet *allowed;
static gsize allowed_count;

struct transfer {
    const struct fetch *request;
    CURL *curl;
    GByteArray *body;
    GError *failure; /* of a callback */
    gsize received, limit;
    bool too_large, address_rejected;
    bool is_mjpeg, has_mjpeg_frame;
    struct mjpeg_scanner scanner;
};

bool fetch_init(GError **error)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    allowed_count = settings.allowed_networks ? g_strv_length(settings.allowed_networks) : 0;
    allowed = g_new(struct subnet, allowed_count);
    for (gsize i = 0; i < allowed_count; i++)
        if (!subnet_parse(settings.allowed_networks[i], &allowed[i], error))
            return false;
    return true;
}

/* Returns true once the body is one MJPEG frame, which ends the transfer. */
static bool extract_mjpeg_frame(struct transfer *transfer)
{
    GByteArray *body = transfer->body;
    char *content_type = NULL;
    curl_easy_getinfo(transfer->curl, CURLINFO_CONTENT_TYPE, &content_type);
    transfer->is_mjpeg = transfer->is_mjpeg || mjpeg_is_stream(content_type, body->data, body->len);
    transfer->has_mjpeg_frame = transfer->is_mjpeg && mjpeg_extract_frame(&transfer->scanner, body);
    return transfer->has_mjpeg_frame;
}

static size_t on_data(char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    struct transfer *transfer = context;
    const struct fetch *request = transfer->request;
    transfer->received += size;
    transfer->too_large = transfer->received > transfer->limit;
    if (transfer->too_large)
        return CURL_WRITEFUNC_ERROR;
    if (!request->on_data) {
        if (request->reserve_memory &&
            !request->reserve_memory(request->context, size, &transfer->failure))
            return CURL_WRITEFUNC_ERROR;
        g_byte_array_append(transfer->body, (const guint8 *)data, (guint)size);
        return request->accepts_mjpeg && extract_mjpeg_frame(transfer) ? CURL_WRITEFUNC_ERROR
                                                                       : size;
    }
    curl_off_t length = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    double fraction = length > 0 ? (double)transfer->received / (double)length : 0;
    return request->on_data(request->context, data, size, fraction, &transfer->failure)
               ? size
               : CURL_WRITEFUNC_ERROR;
}

/* Sees each address after it is resolved, for the first URL and for every redirect. */
static curl_socket_t on_connect(void *context, G_GNUC_UNUSED curlsocktype purpose,
                                struct curl_sockaddr *to)
{
    struct transfer *transfer = context;
    transfer->address_rejected =
        !address_is_permitted(address_from_sockaddr(&to->addr), allowed,
                              transfer->request->public_only ? 0 : allowed_count);
    return transfer->address_rejected
               ? CURL_SOCKET_BAD
               : socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

/* Each thread keeps its connection to our server. Others are never reused, so all are checked. */
static CURL *open_handle(enum trust trust)
{
    static GPrivate server_handle = G_PRIVATE_INIT(curl_easy_cleanup);
    if (trust != TRUST_SERVER)
        return curl_easy_init();
    if (!g_private_get(&server_handle))
        g_private_set(&server_handle, curl_easy_init());
    curl_easy_reset(g_private_get(&server_handle));
    return g_private_get(&server_handle);
}

static CURLcode on_tls_context(G_GNUC_UNUSED CURL *curl, void *tls_context, void *certificate)
{
    certificate_check_install(certificate, tls_context);
    return CURLE_OK;
}

static void set_certificate_options(CURL *curl, struct certificate_check *certificate)
{
    if (certificate_get_ca_file())
        curl_easy_setopt(curl, CURLOPT_CAINFO, certificate_get_ca_file());
    curl_easy_setopt(curl, CURLOPT_CAPATH, certificate_get_ca_directory());
    if (!certificate)
        return;
    curl_easy_setopt(curl, CURLOPT_SSL_CTX_DATA, certificate);
    bool is_installed =
        curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, on_tls_context) == CURLE_OK;
    if (is_installed && certificate->pinned_fingerprint)
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
}

static void apply_trust(CURL *curl, const struct fetch *request, struct transfer *transfer)
{
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
    set_certificate_options(curl, request->certificate);
    if (request->trust == TRUST_PROBE) {
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (request->trust != TRUST_HUB)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (request->trust == TRUST_NONE) {
        curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, on_connect);
        curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, transfer);
    }
}

static void set_request_options(CURL *curl, const struct fetch *request)
{
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "firetower/" FIRETOWER_VERSION);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    if (request->username) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, request->username);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, request->password);
    }
    if (!request->token && request->negotiate_auth)
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_DIGEST | CURLAUTH_BASIC);
    if (request->body) {
        gsize size;
        const char *data = g_bytes_get_data(request->body, &size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, data);
    }
}

static void set_transfer_options(CURL *curl, const struct fetch *request, struct transfer *transfer)
{
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, (long)!request->no_redirects);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)request->timeout_seconds);
    curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)transfer->limit);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    apply_trust(curl, request, transfer);
    if (!request->timeout_seconds && !request->disable_stall_timeout) {
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    }
}

static bool check_result(CURLcode code, const struct fetch *request,
                         const struct transfer *transfer, GError **error)
{
    if (code == CURLE_OK && transfer->is_mjpeg)
        return fail(error, ERROR_UPSTREAM, "the MJPEG stream ended before a complete frame");
    if (code == CURLE_OK || transfer->has_mjpeg_frame)
        return true;
    if (transfer->failure) {
        g_propagate_error(error, transfer->failure);
        return false;
    }
    if (transfer->too_large || code == CURLE_FILESIZE_EXCEEDED)
        return fail(error, ERROR_TOO_LARGE, "the download is over the limit of %d MB (%s)",
                    (int)request->max_megabytes, request->limit_name);
    if (transfer->address_rejected && request->public_only)
        return fail(error, ERROR_PERMISSION_DENIED,
                    "the URL leads to an address that is not public, which this token may not use");
    if (transfer->address_rejected)
        return address_fail_not_permitted(error);
    if (code == CURLE_PEER_FAILED_VERIFICATION && request->certificate &&
        *request->certificate->presented_fingerprint)
        return certificate_check_fail(request->certificate, error);
    if (code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the URL must be a well-formed http or https one");
    return fail(error, ERROR_UPSTREAM, "the request failed: %s", curl_easy_strerror(code));
}

/* The caller frees the result after the transfer. */
static curl_mime *attach_form(CURL *curl, const struct fetch_form_part *form)
{
    curl_mime *mime = curl_mime_init(curl);
    for (; form->name; form++) {
        curl_mimepart *part = curl_mime_addpart(mime);
        curl_mime_name(part, form->name);
        curl_mime_data(part, g_bytes_get_data(form->content, NULL),
                       g_bytes_get_size(form->content));
        curl_mime_type(part, form->media_type);
        curl_mime_filename(part, form->file_name);
    }
    curl_easy_setopt(curl, CURLOPT_MIMEPOST, mime);
    return mime;
}

static struct fetch_details get_details(CURL *curl)
{
    long request_size = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &request_size);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    struct curl_header *limit; /* as in `RateLimit: "resolvers";r=0;t=55` */
    if (!retry_after &&
        curl_easy_header(curl, "RateLimit", 0, CURLH_HEADER, -1, &limit) == CURLHE_OK &&
        strstr(limit->value, ";r=0;t="))
        retry_after = g_ascii_strtoll(strstr(limit->value, ";t=") + strlen(";t="), NULL, 10);
    return (struct fetch_details){request_size > 0, (double)retry_after};
}

GBytes *fetch(struct fetch request, int *status, GError **error)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    CURL *curl = open_handle(request.trust);
    gint64 limit = MIN(request.max_megabytes * MEGABYTE, request.on_data ? G_MAXINT64 : G_MAXINT32);
    struct transfer transfer = {
        .request = &request, .curl = curl, .body = body, .limit = (gsize)limit};
    set_request_options(curl, &request);
    set_transfer_options(curl, &request, &transfer);
    struct curl_slist *headers = NULL;
    for (const char *const *line = request.headers; line && *line; line++)
        headers = curl_slist_append(headers, *line);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_mime *form = request.form ? attach_form(curl, request.form) : NULL;
    CURLcode code = curl_easy_perform(curl);
    curl_mime_free(form);
    if (request.details)
        *request.details = get_details(curl);
    curl_slist_free_all(headers);
    long response = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response);
    *status = (int)response;
    if (request.trust != TRUST_SERVER)
        curl_easy_cleanup(curl);
    if (!check_result(code, &request, &transfer, error))
        return NULL;
    return g_byte_array_free_to_bytes(g_steal_pointer(&body));
}

char *url_redact(const char *url, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
    const char *scheme = uri && g_uri_get_host(uri) ? g_uri_get_scheme(uri) : "";
    if (!g_str_equal(scheme, "http") && !g_str_equal(scheme, "https"))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the URL must be a well-formed http or https one");
    g_autofree char *path = url_path_redact(g_uri_get_path(uri));
    return g_uri_join(G_URI_FLAGS_ENCODED, scheme, NULL, g_uri_get_host(uri), g_uri_get_port(uri),
                      path, NULL, NULL);
}
