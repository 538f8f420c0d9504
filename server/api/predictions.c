/* /v1/classify, /v1/detect, /v1/render and /v1/explain. */
#include "api/resources.h"
#include "inference/predict_json.h"
#include "inference/render.h"

struct endpoint {
    const char *default_task; /* its default model runs if the request names no model */
    gint64 (*estimate_memory)(const struct predict_request *prediction);
    /* Exactly one is set. */
    json_t *(*predict_json)(const struct predict_request *prediction, GError **error);
    GBytes *(*predict_jpeg)(const struct predict_request *prediction, GError **error);
};

struct prediction_task {
    request *request;
    struct endpoint endpoint;
    struct predict_request prediction;
};

static bool run_prediction(void *context, GError **error)
{
    const struct prediction_task *task = context;
    if (task->endpoint.predict_json)
        return reply_json(task->request, 200,
                          task->endpoint.predict_json(&task->prediction, error));
    return reply_bytes(task->request, "image/jpeg",
                       task->endpoint.predict_jpeg(&task->prediction, error));
}

void reply_timing(request *r, struct timing timing, const char *total_name)
{
    g_autoptr(GString) stages = g_string_new(NULL);
    double compute_seconds = -timing.seconds[STAGE_QUEUE];
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        g_string_append_printf(stages, "%s;dur=%.2f, ", stage_names[stage],
                               1000 * timing.seconds[stage]);
        compute_seconds += timing.seconds[stage];
    }
    reply_header(r, "Server-Timing", "%s%s;dur=%.2f", stages->str, total_name,
                 1000 * compute_seconds);
}

static bool handle_predict(request *r, struct endpoint endpoint, GError **error)
{
    const struct api_context *api = api_get_context(r);
    g_autofree char *version = NULL;
    g_autoptr(model) m = model_cache_get(api->models, get_string_parameter(r, "model"),
                                         endpoint.default_task, &version, error);
    g_autoptr(GBytes) file = m ? read_request_image(r, error) : NULL;
    if (!file)
        return false;
    struct predict_options options = predict_options_from_json(request_get_parameters(r));
    struct prediction_task job = {
        r, endpoint, {m, version, file, .options = options, .yield_point = get_yield_point(r)}};
    struct inference_task task = {run_prediction, &job,
                                  .memory_bytes = endpoint.estimate_memory(&job.prediction)};
    struct timing timing;
    if (!run_client_task(r, task, &timing, error))
        return false;
    reply_header(r, "X-Model", "%s", version);
    reply_timing(r, timing, m->engine->name);
    return true;
}

static bool post_classify(request *r, GError **error)
{
    struct endpoint endpoint = {"classify", predict_estimate_memory,
                                .predict_json = predict_classification_json};
    return handle_predict(r, endpoint, error);
}

static bool post_detect(request *r, GError **error)
{
    struct endpoint endpoint = {"detect", predict_estimate_memory,
                                .predict_json = predict_detection_json};
    return handle_predict(r, endpoint, error);
}

static bool post_render(request *r, GError **error)
{
    struct endpoint endpoint = {"detect", predict_estimate_render_memory,
                                .predict_jpeg = predict_render};
    return handle_predict(r, endpoint, error);
}

static bool post_explain(request *r, GError **error)
{
    enum explain_method method = predict_options_from_json(request_get_parameters(r)).method;
    struct endpoint endpoint = {method == EXPLAIN_EIGEN_CAM ? "detect" : "classify",
                                predict_estimate_explain_memory, .predict_jpeg = predict_explain};
    return handle_predict(r, endpoint, error);
}

const struct route prediction_routes[] = {
    {"classify", post_classify, .body = BODY_IMAGE, ACCESS_PREDICT, .is_stateless = true},
    {"detect", post_detect, .body = BODY_IMAGE, ACCESS_PREDICT, .is_stateless = true},
    {"render", post_render, .body = BODY_IMAGE, ACCESS_PREDICT, .is_stateless = true},
    {"explain", post_explain, .body = BODY_IMAGE, ACCESS_PREDICT, .is_stateless = true},
    {0},
};
