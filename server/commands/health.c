/* `firetower health`: a container's health check, for images that have no curl. */
#include "base/settings.h"
#include "commands/commands.h"
#include "net/fetch.h"

bool command_health(G_GNUC_UNUSED char **no_operands, GError **error)
{
    g_autofree char *url =
        g_strconcat(settings.tls_cert ? "https://" : "http://", settings.listen, "/readyz", NULL);
    int status;
    g_autoptr(GBytes) reply = fetch((struct fetch){.url = url,
                                                   .trust = TRUST_PROBE,
                                                   .max_megabytes = 1,
                                                   .limit_name = "a probe's",
                                                   .timeout_seconds = 5},
                                    &status, error);
    return reply && (status == 200 ||
                     fail(error, ERROR_UPSTREAM, "/readyz responded with status %d", status));
}
