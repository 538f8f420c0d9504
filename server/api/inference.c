/* The Open Inference Protocol v2, as KServe's and Triton's clients implement it. */
#include "api/resources.h"
#include "api/tensors.h"
#include "inference/predict_json.h"

/* *version is `name:N`, and *number points to its N. */
static model *get_requested_model(const request *r, char **version, const char **number,
                                  GError **error)
{
    const char *name = get_string_parameter(r, "name");
    gint64 requested_number = get_integer_parameter(r, "version");
    g_autofree char *ref = requested_number
                               ? g_strdup_printf("%s:%" G_GINT64_FORMAT, name, requested_number)
                               : g_strdup(name);
    model *m = model_cache_get(api_get_context(r)->models, ref, NULL, version, error);
    *number = m ? strchr(*version, ':') + 1 : NULL;
    return m;
}

static bool get_server(request *r, G_GNUC_UNUSED GError **error)
{
    return reply_json(r, 200,
                      json_pack("{s:s, s:s, s:[]}", "name", "firetower", "version",
                                FIRETOWER_VERSION, "extensions"));
}

static bool get_health(request *r, G_GNUC_UNUSED GError **error)
{
    return reply_json(r, 200, json_pack("{s:b, s:b}", "live", true, "ready", true));
}

static bool get_model_readiness(request *r, GError **error)
{
    g_autofree char *version = NULL;
    const char *number;
    g_autoptr(model) m = get_requested_model(r, &version, &number, error);
    return m && reply_json(r, 200,
                           json_pack("{s:s, s:b}", "name", get_string_parameter(r, "name"), "ready",
                                     true));
}

static bool get_metadata(request *r, GError **error)
{
    g_autofree char *version = NULL;
    const char *number;
    g_autoptr(model) m = get_requested_model(r, &version, &number, error);
    return m &&
           reply_json(r, 200,
                      json_pack("{s:s, s:[s], s:s, s:[{s:s, s:s, s:[i]}], s:o, s:o}", "name",
                                get_string_parameter(r, "name"), "versions", number, "platform",
                                "firetower", "inputs", "name", "image", "datatype", "BYTES",
                                "shape", 1, "outputs", tensors_describe_outputs(m->config),
                                "classes", json_from_strv(m->config->classes)));
}

/* The protocol allows `data` to be flat, or nested in the tensor's shape. */
static GBytes *decode_input_data(const json_t *data, GError **error)
{
    while (json_array_size(data) == 1)
        data = json_array_get(data, 0);
    if (!json_is_string(data))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "'data' must hold one image file, as a base64 string");
    return decode_base64(json_string_value(data), error);
}

/* In the binary form, the JSON is followed by the file's length in four bytes, and the file. */
static GBytes *read_input(request *r, GError **error)
{
    GBytes *body = request_get_body(r, error);
    if (!body)
        return NULL;
    gsize size;
    const guint8 *bytes = g_bytes_get_data(body, &size);
    gsize declared = (gsize)get_integer_parameter(r, "Inference-Header-Content-Length");
    gsize json_size = declared ? MIN(declared, size) : size;
    g_autoptr(GBytes) text = g_bytes_new_from_bytes(body, 0, json_size);
    const json_t *header = request_parse_json(r, text, error);
    if (!header)
        return NULL;
    const json_t *data =
        json_object_get(json_array_get(json_object_get(header, "inputs"), 0), "data");
    if (data)
        return decode_input_data(data, error);

    guint32 length = 0;
    gsize start = json_size + sizeof length;
    if (start <= size)
        memcpy(&length, bytes + json_size, sizeof length);
    if (start + GUINT32_FROM_LE(length) != size)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the input needs one image file: as base64 in `data`, or as binary data "
                         "after the JSON");
    return g_bytes_new_from_bytes(body, start, size - start);
}

struct inference_job {
    struct predict_request prediction;
    json_t *tensors;
};

static bool run_inference(void *context, GError **error)
{
    struct inference_job *job = context;
    const model_config *config = job->prediction.model->config;
    if (config->task == TASK_CLASSIFY) {
        g_autoptr(classification_result) result = predict_classify(&job->prediction, error);
        job->tensors = result ? tensors_from_classification(result, config) : NULL;
    } else {
        g_autoptr(detection_result) result = predict_detect(&job->prediction, error);
        job->tensors = result ? tensors_from_detection(result, config) : NULL;
    }
    return job->tensors != NULL;
}

static bool post_infer(request *r, GError **error)
{
    g_autofree char *version = NULL;
    const char *number;
    g_autoptr(model) m = get_requested_model(r, &version, &number, error);
    g_autoptr(GBytes) file = m ? read_input(r, error) : NULL;
    if (!file || !check_image_size(r, file, error))
        return false;
    const json_t *body = request_get_json(r);
    struct predict_options options = predict_options_from_json(json_object_get(body, "parameters"));
    struct inference_job job = {
        .prediction = {m, version, file, .options = options, .yield_point = get_yield_point(r)}};
    struct inference_task task = {run_inference, &job,
                                  .memory_bytes = predict_estimate_memory(&job.prediction)};
    struct timing timing;
    if (!run_client_task(r, task, &timing, error))
        return false;
    json_auto_t *tensors = job.tensors;
    json_t *outputs = tensors_select(tensors, json_object_get(body, "outputs"), error);
    if (!outputs)
        return false;
    reply_json(r, 200,
               json_pack("{s:s, s:s, s:O*, s:o}", "model_name", get_string_parameter(r, "name"),
                         "model_version", number, "id", json_object_get(body, "id"), "outputs",
                         outputs));
    reply_timing(r, timing, m->engine->name);
    return true;
}

#define OPEN_INFERENCE .access = ACCESS_PREDICT, .is_stateless = true, .error_field = "error"

const struct route inference_routes[] = {
    {"inferenceServer", get_server, .body = BODY_NONE, OPEN_INFERENCE},
    {"inferenceLive", get_health, .access = ACCESS_PROBE},
    {"inferenceReady", get_health, .access = ACCESS_PROBE},
    {"inferenceModel", get_metadata, .body = BODY_NONE, OPEN_INFERENCE},
    {"inferenceVersion", get_metadata, .body = BODY_NONE, OPEN_INFERENCE},
    {"inferenceModelReady", get_model_readiness, .body = BODY_NONE, OPEN_INFERENCE},
    {"inferenceVersionReady", get_model_readiness, .body = BODY_NONE, OPEN_INFERENCE},
    {"infer", post_infer, .body = BODY_IMAGE, OPEN_INFERENCE},
    {"inferWithVersion", post_infer, .body = BODY_IMAGE, OPEN_INFERENCE},
    {0},
};
