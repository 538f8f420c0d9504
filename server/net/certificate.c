#include "net/certificate.h"

#include <openssl/ssl.h>

char *certificate_normalize_fingerprint(const char *text, GError **error)
{
    g_autoptr(GString) digits = g_string_ascii_down(g_string_new(text));
    g_string_replace(digits, ":", "", 0);
    g_string_replace(digits, " ", "", 0);
    if (digits->len != FINGERPRINT_LENGTH || strspn(digits->str, "0123456789abcdef") != digits->len)
        return fail_null(
            error, ERROR_INVALID_ARGUMENT,
            "'tls_fingerprint' must be a certificate's SHA-256: %d hexadecimal digits, "
            "with or without colons",
            FINGERPRINT_LENGTH);
    return g_strdup(digits->str);
}

static void compute_fingerprint(const X509 *certificate, char fingerprint[FINGERPRINT_LENGTH + 1])
{
    unsigned char digest[FINGERPRINT_LENGTH / 2] = {0};
    X509_digest(certificate, EVP_sha256(), digest, NULL);
    for (gsize i = 0; i < sizeof digest; i++)
        g_snprintf(fingerprint + 2 * i, 3, "%02x", digest[i]);
}

/* It runs inside the handshake, so a rejected server never receives a login. */
static int verify_certificate(X509_STORE_CTX *store, void *context)
{
    struct certificate_check *check = context;
    compute_fingerprint(X509_STORE_CTX_get0_cert(store), check->presented_fingerprint);
    if (check->pinned_fingerprint) {
        if (g_str_equal(check->pinned_fingerprint, check->presented_fingerprint))
            return 1;
        X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
        check->rejection_reason = "it differs from the pinned one";
        return 0;
    }
    X509_VERIFY_PARAM *parameters = X509_STORE_CTX_get0_param(store);
    if (check->ip_address && !X509_VERIFY_PARAM_get0_host(parameters, 0))
        X509_VERIFY_PARAM_set1_ip_asc(parameters, check->ip_address);
    if (X509_verify_cert(store) > 0)
        return 1;
    check->rejection_reason = X509_verify_cert_error_string(X509_STORE_CTX_get_error(store));
    return 0;
}

void certificate_check_install(struct certificate_check *check, SSL_CTX *context)
{
    SSL_CTX_set_cert_verify_callback(context, verify_certificate, check);
}

bool certificate_check_fail(const struct certificate_check *check, GError **error)
{
    /* libcurl compares host names itself, after the handshake. */
    const char *reason = check->rejection_reason ? check->rejection_reason : "host name mismatch";
    return fail(error, ERROR_UPSTREAM,
                "the camera's certificate is not trusted (%s); if it is your camera's, set "
                "tls_fingerprint to %s",
                reason, check->presented_fingerprint);
}

/* A library only knows where the authorities were when it was built, so a package has its own. */
static void *find_packaged_ca_file(G_GNUC_UNUSED void *unused)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *path = g_canonicalize_filename("../../share/cacert.pem", program);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

/* libcurl, unlike the curl command, reads none of these variables itself. */
const char *certificate_get_ca_file(void)
{
    static GOnce packaged = G_ONCE_INIT;
    const char *path = g_getenv("CURL_CA_BUNDLE");
    path = path ? path : g_getenv("SSL_CERT_FILE");
    return path ? path : g_once(&packaged, find_packaged_ca_file, NULL);
}

const char *certificate_get_ca_directory(void)
{
    const char *directory = g_getenv("SSL_CERT_DIR");
    return directory ? directory : "/etc/ssl/certs";
}
