#include "api/api.h"
#include "base/log.h"
#include "base/settings.h"
#include "cameras/sources/poller.h"
#include "commands/commands.h"
#include "events/mqtt.h"
#include "events/outbox.h"
#include "http/http.h"
#include "inference/model_cache.h"
#include "inference/queue.h"
#include "inference/starters.h"
#include "inference/upstream.h"
#include "jobs/importer.h"
#include "jobs/supervisor.h"
#include "net/server_client.h"
#include "store/store.h"

#include <malloc.h>
#include <signal.h>

static struct model_cache *create_model_cache(struct model_source source)
{
    return model_cache_new((struct model_cache_config){source, engine_get_default_kind(),
                                                       settings.model_cache_mb * MEGABYTE});
}

static bool preload_default_model(const struct api_context *context, const char *task,
                                  GError **error)
{
    g_autofree char *version = NULL;
    g_autoptr(model) m = model_cache_get(context->models, NULL, task, &version, error);
    if (m)
        log_info("%s: %s, on the %s engine", task, version, m->engine->name);
    else
        log_error("%s has no model: %s", task, (*error)->message);
    return m != NULL;
}

static bool start_server(struct api_context *context, GError **error)
{
    struct store_config store_config = {.directory = {settings.data, settings.reserve_mb},
                                        .keep_checkpoints_mb = settings.keep_checkpoints_mb,
                                        .keep_frames_mb = settings.keep_frames_mb,
                                        .keep_records = settings.keep_records};
    context->store = store_open(store_config, error);
    if (!context->store)
        return false;
    context->models = create_model_cache(model_source_from_store(context->store));
    if (!starters_install(context->store, context->models, error))
        return false;
    /* A default that does not load can only be changed through the API. */
    g_autoptr(GError) no_classifier = NULL;
    g_autoptr(GError) no_detector = NULL;
    preload_default_model(context, "classify", &no_classifier);
    preload_default_model(context, "detect", &no_detector);
    if (settings.mqtt_url) {
        context->mqtt = mqtt_start(context->store, settings.mqtt_url, settings.public_url, error);
        if (!context->mqtt)
            return false;
    }
    outbox_start(context->store, settings.public_url);
    context->cameras = monitor_new(context->store, context->models, context->queue);
    if (!api_start(context, error))
        return false;
    supervisor_start((struct supervisor_config){&settings, context->store, http_get_plain_url(),
                                                http_get_admin_token()});
    importer_start(context->store);
    poller_start(context->store, context->cameras);
    return true;
}

/* It listens only once it can predict, so that no load balancer sends it anything before. */
static bool start_replica(struct api_context *context, const sigset_t *stop_signals, GError **error)
{
    server_client_init((struct server_client_config){settings.upstream, settings.token, 0});
    struct upstream *upstream = upstream_new();
    context->models = create_model_cache(upstream_get_model_source(upstream));
    while (!preload_default_model(context, "classify", error) ||
           !preload_default_model(context, "detect", error)) {
        if (error_get_code(*error) != ERROR_UNAVAILABLE ||
            sigtimedwait(stop_signals, NULL, &(struct timespec){.tv_sec = 1}) > 0)
            return false;
        g_clear_error(error);
    }
    upstream_start_polling(upstream);
    return api_start(context, error);
}

bool command_serve(G_GNUC_UNUSED char **no_operands, GError **error)
{
    /* Blocked before any thread starts, so that only sigwait() below receives them. */
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    /* A frame's buffers are reused without page faults; anything larger goes back to the system. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_ARENA_MAX, 2 * settings.threads);
    shim_set_thread_count(1);

    static struct api_context context; /* threads use it until the process exits */
    context.settings = &settings;
    context.queue = inference_queue_new(
        (struct inference_queue_config){.core_count = settings.threads,
                                        .batch_size = engine_get_batch_limit(),
                                        .capacity = settings.queue,
                                        .memory_bytes = settings.max_decode_mb * MEGABYTE});
    if (!(settings.upstream ? start_replica(&context, &stop_signals, error)
                            : start_server(&context, error)))
        return false;
    log_info("listening at %s", http_get_local_url());

    int received;
    sigwait(&stop_signals, &received);
    log_info("stopping");
    if (!settings.upstream)
        supervisor_stop();
    http_drain();
    return true;
}
