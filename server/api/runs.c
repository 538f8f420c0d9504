/* The routes that workers use. */
#include "api/resources.h"
#include "api/waiting.h"
#include "inference/model_cache.h"
#include "jobs/importer.h"

static bool claim_job(request *r, GError **error)
{
    g_auto(waiter) w = {0};
    if (!waiter_init(&w, r, json_get_number(request_get_parameters(r), "wait"), error))
        return false;
    struct worker_info worker = {.name = json_get_string(request_get_json(r), "worker"),
                                 .has_gpu = json_field_is(request_get_json(r), "device", "cuda"),
                                 .is_dedicated =
                                     json_get_boolean(request_get_json(r), "dedicated")};
    for (;;) {
        bool may_wait = waiter_next(&w);
        if (request_is_disconnected(r))
            return true;
        json_t *claim = store_claim_job(get_store(r), worker, error);
        if (!json_is_null(claim))
            return reply_json(r, 201, claim);
        if (!may_wait)
            return true;
    }
}

static bool report_progress(request *r, GError **error)
{
    return store_record_progress(get_store(r), get_integer_parameter(r, "id"), request_get_json(r),
                                 error);
}

static bool get_checkpoint(request *r, GError **error)
{
    return reply_bytes(r, "application/octet-stream",
                       store_read_checkpoint(get_store(r), get_integer_parameter(r, "id"), error));
}

static bool put_checkpoint(request *r, GError **error)
{
    GBytes *file = request_get_body(r, error);
    return file && store_put_checkpoint(get_store(r), get_integer_parameter(r, "id"),
                                        get_integer_parameter(r, "epoch"),
                                        get_integer_parameter(r, "step"), file, error);
}

static bool put_model(request *r, GError **error)
{
    GBytes *file = request_get_body(r, error);
    json_auto_t *card =
        file ? model_cache_validate_file(api_get_context(r)->models, file, error) : NULL;
    return card &&
           store_publish_model(get_store(r), get_integer_parameter(r, "id"), file, card, error);
}

static bool publish_dataset(request *r, GError **error)
{
    json_auto_t *dataset = import_archive(get_store(r), request_get_body_descriptor(r), NULL,
                                          get_integer_parameter(r, "id"), error);
    return dataset != NULL;
}

static bool finish_run(request *r, GError **error)
{
    const json_t *outcome = request_get_json(r);
    enum run_end end_state = RUN_SUCCEEDED;
    while (!json_field_is(outcome, "state", run_end_names[end_state]))
        end_state++;
    return store_end_run(get_store(r), get_integer_parameter(r, "id"), end_state, outcome,
                         json_get_string(outcome, "error"), error);
}

const struct route run_routes[] = {
    {"claimJob", claim_job, .body = BODY_JSON, .is_routine = true},
    {"reportProgress", report_progress, .body = BODY_JSON, .is_routine = true},
    {"getCheckpoint", get_checkpoint, .body = BODY_NONE},
    {"saveCheckpoint", put_checkpoint, .body = BODY_MODEL},
    {"publishModel", put_model, .body = BODY_MODEL},
    {"publishDataset", publish_dataset, .body = BODY_ARCHIVE},
    {"finishRun", finish_run, .body = BODY_JSON},
    {0},
};
