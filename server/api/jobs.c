#include "api/resources.h"
#include "api/waiting.h"
#include "jobs/submit.h"

static bool reply_job(request *r, unsigned status, const job_record *job)
{
    return job && reply_json(r, status, json_incref(job->description));
}

static bool post_job(request *r, GError **error)
{
    g_autoptr(job_record) job = submit_job(get_store(r), request_get_json(r),
                                           get_string_parameter(r, "Idempotency-Key"), error);
    if (!reply_job(r, 202, job))
        return false;
    reply_header(r, "Location", "/v1/jobs/%" G_GINT64_FORMAT, job->id);
    return true;
}

static bool list_jobs(request *r, GError **error)
{
    return reply_page(
        r, store_list_jobs(get_store(r), get_string_parameter(r, "state"), get_page(r), error));
}

static bool get_job(request *r, GError **error)
{
    g_auto(waiter) w = {0};
    if (!waiter_init(&w, r, json_get_number(request_get_parameters(r), "wait"), error))
        return false;
    for (;;) {
        bool may_wait = waiter_next(&w);
        g_autoptr(job_record) job =
            store_get_job(get_store(r), get_integer_parameter(r, "id"), error);
        if (!job || job_is_finished(job) || !may_wait)
            return reply_job(r, 200, job);
    }
}

static bool get_metrics(request *r, GError **error)
{
    gint64 after = get_integer_parameter(r, "after");
    g_auto(job_metrics) metrics = {0};
    if (!store_get_metrics(get_store(r), get_integer_parameter(r, "id"),
                           (struct metrics_after){after, after}, &metrics, error))
        return false;
    GString *text = g_string_new("{\"steps\":");
    record_list_serialize(metrics.steps, text);
    record_list_serialize(metrics.epochs, g_string_append(text, ",\"epochs\":"));
    return reply_bytes(r, "application/json", g_string_free_to_bytes(g_string_append(text, "}\n")));
}

static bool list_job_errors(request *r, GError **error)
{
    json_auto_t *summary = NULL;
    g_autoptr(record_list) list = store_list_job_errors(
        get_store(r), get_integer_parameter(r, "id"), get_page(r), &summary, error);
    json_t *page = convert_page_to_json(list, error);
    json_object_update(page, summary);
    return reply_json(r, 200, page);
}

static bool cancel_job(request *r, GError **error)
{
    g_autoptr(job_record) job =
        store_cancel_job(get_store(r), get_integer_parameter(r, "id"), error);
    return reply_job(r, 200, job);
}

static bool resume_job(request *r, GError **error)
{
    g_autoptr(job_record) job =
        store_resume_job(get_store(r), get_integer_parameter(r, "id"), error);
    return reply_job(r, 200, job);
}

const struct route job_routes[] = {
    {"submitJob", post_job, .body = BODY_JSON},
    {"listJobs", list_jobs, .body = BODY_NONE},
    {"getJob", get_job, .body = BODY_NONE},
    {"getJobMetrics", get_metrics, .body = BODY_NONE},
    {"listJobErrors", list_job_errors, .body = BODY_NONE},
    {"followJob", follow_job, .body = BODY_NONE},
    {"cancelJob", cancel_job, .body = BODY_NONE},
    {"resumeJob", resume_job, .body = BODY_NONE},
    {0},
};
