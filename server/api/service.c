/* The routes about the service itself: probes, metrics, the spec and the console. */
#include "api/resources.h"
#include "base/embedded.h"
#include "base/metrics.h"
#include "base/url_settings.h"
#include "events/mqtt.h"
#include "inference/queue.h"
#include "nn/engine.h"

/* The server only listens once its default models are loaded, so alive means ready. */
static bool get_health(request *r, G_GNUC_UNUSED GError **error)
{
    return reply_json(r, 200,
                      json_pack("{s:s, s:s}", "status", "ok", "version", FIRETOWER_VERSION));
}

static bool get_session(request *r, G_GNUC_UNUSED GError **error)
{
    static const char *const role_names[] = {
        [ROLE_ADMIN] = "admin", [ROLE_OPERATOR] = "operator", [ROLE_PREDICT] = "predict"};
    return reply_json(r, 200, json_pack("{s:s}", "role", role_names[request_get_role(r)]));
}

static bool get_spec(request *r, G_GNUC_UNUSED GError **error)
{
    return reply_json(r, 200, json_incref(api_get_document()));
}

/* Every state that the spec lists is there, even at zero, so that an alerting rule can match it. */
static void write_states(GString *text, const json_t *counts, const char *kind, const char *schema)
{
    json_t *states = NULL;
    json_unpack(api_get_document(), "{s:{s:{s:{s:o}}}}", "components", "schemas", schema, "enum",
                &states);
    json_auto_t *values = json_object();
    for (size_t i = 0; i < json_array_size(states); i++)
        json_object_set_new(values, json_string_value(json_array_get(states, i)), json_integer(0));
    json_object_update_existing(values, json_object_get(counts, kind));
    metrics_write_gauge(text, kind, "How many there are in each state", "state", values);
}

static bool get_service_metrics(request *r, GError **error)
{
    json_auto_t *counts = !get_store(r) ? json_null() : store_count_states(get_store(r), error),
                *depth = json_integer(inference_queue_get_depth(api_get_context(r)->queue));
    if (!counts)
        return false;
    GString *text = g_string_new(NULL);
    metrics_write_histograms(text);
    metrics_write_gauge(text, "queue_depth", "Predictions that are waiting or running", NULL,
                        depth);
    json_auto_t *largest_batch = json_integer(torch_engine_get_largest_batch());
    metrics_write_gauge(text, "largest_batch",
                        "The most images that the torch engine has run at once", NULL,
                        largest_batch);
    if (get_store(r)) {
        write_states(text, counts, "jobs", "JobState");
        write_states(text, counts, "cameras", "CameraStatus");
        write_states(text, counts, "alerts", "AlertState");
        write_states(text, counts, "deliveries", "DeliveryState");
    }
    return reply_bytes(r, "text/plain; version=0.0.4; charset=utf-8", g_string_free_to_bytes(text));
}

static bool get_server_settings(request *r, G_GNUC_UNUSED GError **error)
{
    const struct api_context *context = api_get_context(r);
    const struct settings *flags = context->settings;
    json_t *attribution = flags->tile_attribution ? json_text(flags->tile_attribution) : NULL;
    json_t *mqtt = context->mqtt ? mqtt_describe_status(context->mqtt) : NULL;
    return reply_json(r, 200,
                      json_pack("{s:s?, s:s?, s:o?, s:o?}", "public_url", flags->public_url,
                                "tile_url", flags->tile_url, "tile_attribution", attribution,
                                "mqtt", mqtt));
}

/* The map's tiles are the only thing that the console may load from another origin. */
static void add_security_policy(request *r)
{
    const char *tile_url = api_get_context(r)->settings->tile_url;
    g_autofree char *tile_origin = tile_url ? get_tile_origin(tile_url) : NULL;
    g_autofree char *image_sources = g_strjoin(" ", "'self'", "blob:", tile_origin, NULL);
    reply_header(r, "Content-Security-Policy",
                 "default-src 'self'; img-src %s; base-uri 'none'; form-action 'none'; "
                 "frame-ancestors 'none'",
                 image_sources);
}

/* Its files hold no data, so they need no token; the page asks for one. */
static bool get_console(request *r, GError **error)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css"},
                                           {".js", "text/javascript"},
                                           {".svg", "image/svg+xml"}};
    const char *name =
        get_string_parameter(r, "file") ? get_string_parameter(r, "file") : "index.html";
    g_autofree char *path = g_strconcat("console/", name, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++) {
        if (!g_str_has_suffix(name, types[i][0]) ||
            !reply_bytes(r, types[i][1], embedded_get_bytes(path)))
            continue;
        add_security_policy(r);
        reply_header(r, "Cache-Control", "no-cache");
        return true;
    }
    return fail(error, ERROR_NOT_FOUND, "the console has no file '%.80s'", name);
}

const struct route service_routes[] = {
    {"getHealth", get_health, .access = ACCESS_PROBE},
    {"getReadiness", get_health, .access = ACCESS_PROBE},
    {"getSession", get_session, .access = ACCESS_ANY_TOKEN, .is_stateless = true},
    {"getSpec", get_spec, .body = BODY_NONE, .access = ACCESS_OPERATOR, .is_stateless = true},
    {"getMetrics", get_service_metrics, .body = BODY_NONE, .is_routine = true,
     .is_stateless = true},
    {"getSettings", get_server_settings, .access = ACCESS_OPERATOR},
    {"getConsole", get_console, .access = ACCESS_PROBE},
    {"getConsoleFile", get_console, .access = ACCESS_PROBE},
    {0},
};
