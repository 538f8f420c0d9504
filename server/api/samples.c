#include "api/resources.h"
#include "dataset/single.h"
#include "dataset/statistics.h"
#include "inference/queue.h"

static bool list_samples(request *r, GError **error)
{
    return reply_page(r, store_list_samples(get_store(r), get_string_parameter(r, "name"),
                                            get_string_parameter(r, "split"), get_page(r), error));
}

/* The decoded image, and a byte for each pixel of its mask. */
static gint64 estimate_sample_memory(GBytes *file)
{
    struct decode_cost cost = image_estimate_decode(file, (struct resolution){0});
    return cost.peak_bytes + cost.full_pixel_count;
}

struct composition {
    json_t *labels, *report;
    struct new_sample new_sample;
};

static bool compose_sample(void *context, GError **error)
{
    struct composition *composition = context;
    composition->new_sample.record =
        sample_compose(composition->labels, composition->new_sample.image,
                       &composition->new_sample.mask, composition->report, error);
    return composition->new_sample.record != NULL;
}

static bool add_sample(request *r, GError **error)
{
    const char *name = get_unversioned_name(r, error);
    json_auto_t *report = name ? store_get_dataset(get_store(r), name, error) : NULL;
    g_autoptr(GBytes) image_file = report ? read_request_image(r, error) : NULL;
    const char *mask_text = json_get_string(request_get_json(r), "mask");
    GBytes *input_mask = image_file && mask_text ? decode_base64(mask_text, error) : NULL;
    if (!image_file || (mask_text && !input_mask))
        return false;
    json_auto_t *labels = json_deep_copy(request_get_parameters(r));
    json_object_update(labels, request_get_json(r));

    /* On the prediction queue, which bounds how many images are decoded at once. */
    struct composition composition = {
        labels, report, {NULL, image_file, input_mask, dataset_stats_add}};
    struct inference_task task = {compose_sample, &composition,
                                  .memory_bytes = estimate_sample_memory(image_file)};
    if (input_mask)
        task.memory_bytes += estimate_sample_memory(input_mask);
    bool added =
        run_client_task(r, task, NULL, error) &&
        reply_json(r, 201, store_add_sample(get_store(r), name, composition.new_sample, error));
    json_decref(composition.new_sample.record);
    g_clear_pointer(&composition.new_sample.mask, g_bytes_unref);
    return added;
}

struct patch_task {
    json_t *patch, *record, *report;
    GBytes **mask_file;
    json_t *changes; /* the result */
};

static bool compose_changes(void *context, GError **error)
{
    struct patch_task *task = context;
    task->changes =
        sample_compose_changes(task->patch, task->record, task->mask_file, task->report, error);
    return task->changes != NULL;
}

static bool update_sample(request *r, GError **error)
{
    const char *ref = get_string_parameter(r, "name");
    gint64 number = get_integer_parameter(r, "number");
    json_auto_t *report = store_get_dataset(get_store(r), ref, error);
    json_auto_t *record = report ? store_get_sample(get_store(r), ref, number, error) : NULL;
    const char *mask_text = json_get_string(request_get_json(r), "mask");
    g_autoptr(GBytes) mask_file = record && mask_text ? decode_base64(mask_text, error) : NULL;
    if (!record || (mask_text && !mask_file))
        return false;
    struct patch_task task = {request_get_json(r), record, report, &mask_file, NULL};
    if (!inference_queue_run(api_get_context(r)->queue,
                             (struct inference_task){.run = compose_changes, .context = &task},
                             &(struct timing){0}, error))
        return false;
    json_auto_t *changes = task.changes;
    return reply_json(r, 200,
                      store_update_sample(get_store(r), ref, number, changes, mask_file, error));
}

static bool remove_sample(request *r, GError **error)
{
    return reply_json(r, 200,
                      store_remove_sample(get_store(r), get_string_parameter(r, "name"),
                                          get_integer_parameter(r, "number"), error));
}

static bool get_sample(request *r, GError **error)
{
    return reply_json(r, 200,
                      store_get_sample(get_store(r), get_string_parameter(r, "name"),
                                       get_integer_parameter(r, "number"), error));
}

struct sample_rendering {
    request *request;
    const json_t *record, *report;
};

static bool draw_sample(void *context, GError **error)
{
    const struct sample_rendering *job = context;
    GBytes *file = sample_render(job->record, job->report, get_file_reader(job->request), error);
    return reply_bytes(job->request, "image/jpeg", file);
}

static bool render_sample(request *r, GError **error)
{
    struct store *store = get_store(r);
    json_auto_t *report = store_get_dataset(store, get_string_parameter(r, "name"), error);
    if (!report)
        return false;
    json_auto_t *ref = json_version_ref(report);
    json_auto_t *record =
        store_get_sample(store, json_string_value(ref), get_integer_parameter(r, "number"), error);
    if (!record)
        return false;
    /* The RGB canvas, the mask and the JPEG. */
    gint64 memory_bytes =
        5 * json_get_integer(record, "width") * json_get_integer(record, "height");
    struct sample_rendering job = {r, record, report};
    struct inference_task task = {draw_sample, &job, .memory_bytes = memory_bytes};
    return run_client_task(r, task, NULL, error);
}

static bool get_file(request *r, GError **error)
{
    GBytes *content = store_read_file(get_store(r), get_string_parameter(r, "hash"), error);
    const char *media_type = content ? image_media_type(content) : NULL;
    return reply_bytes(r, media_type ? media_type : "application/octet-stream", content);
}

const struct route sample_routes[] = {
    {"listSamples", list_samples, .body = BODY_NONE},
    {"addSample", add_sample, .body = BODY_IMAGE},
    {"getSample", get_sample, .body = BODY_NONE},
    {"updateSample", update_sample, .body = BODY_JSON},
    {"removeSample", remove_sample, .body = BODY_NONE},
    {"renderSample", render_sample, .body = BODY_NONE},
    {"getFile", get_file, .body = BODY_NONE, .access = ACCESS_OPERATOR, .is_routine = true},
    {0},
};
