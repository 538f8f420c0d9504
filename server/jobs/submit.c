#include "jobs/submit.h"

#include "models/architecture.h"
#include "net/fetch.h"
#include "store/clear_frames.h"
#include "train/job_settings.h"

static json_t *find_datasets(struct store *store, json_t *request, GError **error)
{
    json_t *single = json_object_get(request, "dataset"),
           *multiple = json_object_get(request, "datasets");
    if (!single == !multiple)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "a job needs either a 'dataset' or a list of 'datasets'");
    json_auto_t *reports = json_array();
    for (size_t i = 0; i < (single ? 1 : json_array_size(multiple)); i++) {
        const char *ref = json_string_value(single ? single : json_array_get(multiple, i));
        if (json_array_append_new(reports, store_get_dataset(store, ref, error)))
            return NULL;
    }
    return json_incref(reports);
}

/* The starters are named after their architectures. */
static const char *get_input_model_ref(const json_t *request)
{
    const char *requested = json_get_string(request, "model");
    if (json_field_is(request, "kind", "train"))
        return json_get_string(request,
                               job_settings_imply_starter(request) ? "architecture" : "from");
    if (json_field_is(request, "kind", "calibrate"))
        return json_get_string(request, "from");
    if (json_field_is(request, "kind", "label"))
        return requested ? requested : model_task_get_starter(TASK_DETECT);
    return requested || json_field_is(request, "kind", "evaluate")
               ? requested
               : model_task_get_starter(TASK_STYLIZE);
}

static const char *get_stylizer_ref(const json_t *request, const json_t *parent)
{
    const char *requested = json_get_string(request, "stylizer");
    bool trains_classifier = json_field_is(request, "kind", "train") &&
                             model_card_has_task(parent ? parent : request, TASK_CLASSIFY);
    return !requested && trains_classifier && json_object_get(request, "styles")
               ? model_task_get_starter(TASK_STYLIZE)
               : requested;
}

/* Does nothing without a `ref`, or after an error. */
static json_t *get_optional(struct store *store,
                            json_t *(*get)(struct store *, const char *, GError **),
                            const char *ref, GError **error)
{
    return ref && !*error ? get(store, ref, error) : NULL;
}

static json_t *resolve_compute_job(struct store *store, json_t *request, GError **error)
{
    json_auto_t *datasets = find_datasets(store, request, error);
    json_auto_t *domain =
        get_optional(store, store_get_dataset, json_get_string(request, "domain"), error);
    json_auto_t *styles =
        get_optional(store, store_get_dataset, json_get_string(request, "styles"), error);
    json_auto_t *card = get_optional(store, store_get_model, get_input_model_ref(request), error);
    json_auto_t *stylizer =
        get_optional(store, store_get_model, get_stylizer_ref(request, card), error);
    json_auto_t *baseline =
        get_optional(store, store_get_model, json_get_string(request, "baseline"), error);
    json_auto_t *teacher =
        get_optional(store, store_get_model, json_get_string(request, "teacher"), error);
    struct job_inputs inputs = {request, datasets, domain,   styles,
                                card,    stylizer, baseline, teacher};
    if (*error)
        return NULL;
    if (json_field_is(request, "kind", "train"))
        return job_settings_for_training(inputs, error);
    if (json_field_is(request, "kind", "calibrate"))
        return job_settings_for_calibration(inputs, error);
    if (json_field_is(request, "kind", "label"))
        return job_settings_for_labeling(inputs, error);
    return json_field_is(request, "kind", "stylize") ? job_settings_for_stylizing(inputs, error)
                                                     : job_settings_for_evaluation(inputs, error);
}

/* One run to train on, and one to hold out. */
static bool check_clear_frames(struct store *store, const json_t *cameras, GError **error)
{
    if (!json_array_size(cameras))
        return fail(error, ERROR_INVALID_ARGUMENT, "an adapt job needs a list of 'cameras'");
    size_t run_count = 0;
    for (size_t i = 0; i < json_array_size(cameras); i++) {
        json_auto_t *list =
            store_list_clear_frames(store, json_string_value(json_array_get(cameras, i)), error);
        if (!list)
            return false;
        run_count += json_array_size(json_object_get(list, "runs"));
    }
    return run_count >= 2 || fail(error, ERROR_INVALID_ARGUMENT,
                                  "adapting needs 2 runs of clear frames, and these cameras have "
                                  "%zu; let them send frames for longer, and review their alerts, "
                                  "since frames near one count only if it is a false alarm",
                                  run_count);
}

/* It starts from the default camera model, unless the request names another. */
static json_t *resolve_adapt_job(struct store *store, json_t *request, GError **error)
{
    json_auto_t *defaults = store_get_defaults(store, error);
    if (!defaults)
        return NULL;
    const char *ref = json_get_string(request, "from");
    if (!ref)
        ref = json_get_string(defaults, "camera");
    if (!ref)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "there is no default camera model, so an adapt job needs one in 'from'");
    json_auto_t *card = store_get_model(store, ref, error);
    json_auto_t *resolved =
        card ? job_settings_for_adaptation((struct job_inputs){.request = request, .model = card},
                                           error)
             : NULL;
    if (!resolved || !check_clear_frames(store, json_object_get(request, "cameras"), error))
        return NULL;
    return json_incref(resolved);
}

/* A URL's password or signed query goes into `private_url`, which no reply shows. */
static json_t *resolve_import_job(json_t *request, GError **error)
{
    json_auto_t *recipe = json_pack("{s:s, s:n, s:n}", "kind", "import", "dataset", "url");
    if (!job_settings_apply_options(recipe, request, "importing", error))
        return NULL;
    const char *url = json_get_string(recipe, "url");
    g_autofree char *redacted_url = url ? url_redact(url, NULL) : NULL;
    if (!redacted_url || !json_get_string(recipe, "dataset"))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "an import job needs an archive's http(s) 'url', and a name in 'dataset'");
    json_object_set(recipe, "private_url", json_object_get(recipe, "url"));
    json_object_set_new(recipe, "url", json_text(redacted_url));
    return json_incref(recipe);
}

static json_t *resolve_job(struct store *store, json_t *request, GError **error)
{
    bool imports = json_field_is(request, "kind", "import");
    bool adapts = json_field_is(request, "kind", "adapt");
    bool makes_model = adapts || json_field_is(request, "kind", "train") ||
                       json_field_is(request, "kind", "calibrate");
    const char *key = imports ? "dataset" : makes_model ? "model" : "output";
    const char *name = json_get_string(request, key);
    if (name && strchr(name, ':'))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "'%s' is the name for what the job makes, and takes no version%s", key,
                         g_str_equal(key, "model") ? "; to start from a model, give it as 'from'"
                                                   : "");
    if (imports)
        return resolve_import_job(request, error);

    /* The device says who may run the job, and is no part of its recipe. */
    json_auto_t *options = json_copy(request);
    json_object_del(options, "device");
    json_t *recipe = adapts ? resolve_adapt_job(store, options, error)
                            : resolve_compute_job(store, options, error);
    if (recipe && json_object_get(request, "device"))
        json_object_set(recipe, "device", json_object_get(request, "device"));
    return recipe;
}

job_record *submit_job(struct store *store, json_t *request, const char *idempotency_key,
                       GError **error)
{
    g_autofree char *text = json_dumps(request, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    struct idempotency idempotency = {idempotency_key, hash};
    /* First, as what the request names may have changed or been deleted since. */
    job_record *existing = store_find_idempotent_job(store, idempotency, error);
    if (existing || *error)
        return existing;
    json_auto_t *recipe = resolve_job(store, request, error);
    return recipe ? store_add_job(store, recipe, idempotency, error) : NULL;
}
