#include "jobs/hub.h"

#include "base/log.h"
#include "base/settings.h"
#include "models/backbones/backbone.h"
#include "net/fetch.h"
#include "store/store.h"

static const char FILE_NAME[] = "model.safetensors";

bool hub_put(struct store *store, const char *name, GBytes *file, GError **error)
{
    const struct backbone *backbone = backbone_find(name, error);
    g_autoptr(weights) pretrained = backbone ? safetensors_read(file, error) : NULL;
    if (!pretrained)
        return false;
    g_autoptr(graph) g = graph_new();
    backbone_build(g, backbone, g->input,
                   (struct backbone_options){.base_channels = 32, .for_classifier = true});
    g_autoptr(weights) loaded = graph_initial_weights(g, 0);
    return backbone_load(g, loaded, pretrained, error) && graph_check_weights(g, loaded, error) &&
           store_put_backbone(store, name, file, error);
}

static GBytes *read_local_weights(const char *directory, const char *name)
{
    if (!directory)
        return NULL;
    g_autofree char *path = g_build_filename(directory, name, FILE_NAME, NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* The hub's rate limits reset every five minutes. */
enum { MAX_ATTEMPTS = 5, MAX_TOTAL_WAIT_SECONDS = 330 };

static void fail_with_status(int status, GError **error)
{
    bool needs_token = status == 401 || status == 403 || status == 429;
    fail(error, ERROR_UPSTREAM, "the hub responded with status %d%s", status,
         needs_token ? "; set a valid HF_TOKEN in the server's environment" : "");
}

/* Retries after a rate limit, a server error or an interrupted transfer. */
static GBytes *fetch_with_retries(struct fetch request, GError **error)
{
    struct fetch_details details;
    request.details = &details;
    double total_wait_seconds = 0;
    for (int attempt = 1;; attempt++) {
        int status;
        g_autoptr(GError) attempt_error = NULL;
        g_autoptr(GBytes) body = fetch(request, &status, &attempt_error);
        if (body && status == 200)
            return g_steal_pointer(&body);
        if (body)
            fail_with_status(status, &attempt_error);
        bool is_transient = body ? status == 429 || status >= 500
                                 : details.was_sent && !error_is_caused_by_input(attempt_error);
        double wait_seconds =
            details.retry_after_seconds > 0 ? details.retry_after_seconds : 1 << (attempt - 1);
        total_wait_seconds += wait_seconds;
        if (!is_transient || attempt == MAX_ATTEMPTS ||
            total_wait_seconds > MAX_TOTAL_WAIT_SECONDS) {
            g_propagate_error(error, g_steal_pointer(&attempt_error));
            return NULL;
        }
        log_info("retrying the download in %.0f s: %s", wait_seconds, attempt_error->message);
        g_usleep((gulong)(wait_seconds * G_USEC_PER_SEC));
    }
}

static GBytes *download_weights(struct store *store, int max_model_mb, const char *name,
                                GError **error)
{
    const char *endpoint = g_getenv("HF_ENDPOINT"), *token = g_getenv("HF_TOKEN");
    g_autofree char *url = g_build_path("/", endpoint ? endpoint : "https://huggingface.co", name,
                                        "resolve/main", FILE_NAME, NULL);
    log_info("downloading %s", name);
    /* libcurl does not send the token on after a redirect to another host. */
    g_autoptr(GBytes) file =
        fetch_with_retries((struct fetch){.url = url,
                                          .trust = TRUST_HUB,
                                          .token = token && *token ? token : NULL,
                                          .max_megabytes = max_model_mb,
                                          .limit_name = "--max-model-mb"},
                           error);
    return file && hub_put(store, name, file, error) ? g_steal_pointer(&file) : NULL;
}

GBytes *hub_get(struct store *store, const struct settings *config, const char *name,
                GError **error)
{
    if (!backbone_find(name, error))
        return NULL;
    static GMutex download_mutex; /* a concurrent request waits for the same download */
    GBytes *file = store_read_backbone(store, name, NULL);
    g_autoptr(GMutexLocker) locker = file ? NULL : g_mutex_locker_new(&download_mutex);
    file = file ? file : store_read_backbone(store, name, NULL);
    file = file ? file : read_local_weights(config->backbones, name);
    g_autoptr(GError) download_error = NULL;
    file = file ? file : download_weights(store, config->max_model_mb, name, &download_error);
    if (!file)
        fail(error, ERROR_UPSTREAM,
             "could not download %s: %s. Without a way to the hub, PUT its %s to /v1/backbones/%s",
             name, download_error->message, FILE_NAME, name);
    return file;
}
