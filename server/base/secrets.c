#include "base/secrets.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

bool secret_generate(guint8 secret[SECRET_BYTES], GError **error)
{
    return RAND_bytes(secret, SECRET_BYTES) == 1 ||
           fail(error, ERROR_INTERNAL, "the random number generator failed");
}

bool secret_matches(const char *candidate, const char *secret)
{
    if (!secret)
        return false;
    unsigned char a[SHA256_DIGEST_LENGTH], b[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)candidate, strlen(candidate), a);
    SHA256((const unsigned char *)secret, strlen(secret), b);
    return CRYPTO_memcmp(a, b, sizeof a) == 0;
}

char *sha256_hex(GBytes *content)
{
    /* OpenSSL's uses the CPU's SHA instructions, and is several times faster than GLib's. */
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256(g_bytes_get_data(content, NULL), g_bytes_get_size(content), digest);
    char *hex = g_malloc0(2 * sizeof digest + 1);
    for (gsize i = 0; i < 2 * sizeof digest; i++)
        hex[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return hex;
}
