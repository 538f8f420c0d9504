/* The evaluate job: scores a model, and optionally a baseline, and lists the model's errors. */
#include "net/server_client.h"
#include "train/evaluate.h"
#include "worker/inputs.h"
#include "worker/reporter.h"
#include "worker/tasks.h"

enum { MAX_REPORTED_ERRORS = 1000, ERRORS_PER_REPORT = 10 };

/* Sends the worst entries in small reports, and returns their summary. */
static json_t *report_errors(const struct run_claim *claim, error_list *errors, char *const *refs,
                             GError **error)
{
    guint error_count = error_list_sort(errors), end = MIN(error_count, MAX_REPORTED_ERRORS);

    for (guint first = 0; first < end; first += ERRORS_PER_REPORT) {
        json_auto_t *report = json_pack("{s:[]}", "errors");
        for (guint i = first; i < MIN(first + ERRORS_PER_REPORT, end); i++)
            json_array_append_new(json_object_get(report, "errors"),
                                  error_list_entry_to_json(errors, i, refs));
        json_auto_t *reply = server_client_request_json(
            "POST", report, error, "/v1/runs/%" G_GINT64_FORMAT "/progress", claim->id);
        if (!reply)
            return NULL;
        reporter_reset_watchdog();
    }
    return json_pack("{s:i}", "total", (int)error_count);
}

/* Adds the model's `metrics` to `outcome`. */
static bool evaluate_version(const struct run_claim *claim, const char *model_ref,
                             bool lists_errors, json_t *outcome, GError **error)
{
    g_autoptr(model) m = fetch_model(model_ref, error);
    if (!m)
        return false;
    g_auto(GStrv) refs = json_to_strv(json_object_get(claim->settings, "datasets"));
    g_autoptr(training_dataset) dataset =
        fetch_datasets(m->config, refs, json_get_string(claim->settings, "split"), 0, error);
    if (!dataset)
        return false;
    g_auto(eval_config) config = eval_config_from_json(claim->settings);
    g_autoptr(error_list) errors = lists_errors ? error_list_new(dataset) : NULL;
    struct evaluation evaluation = {.model = m,
                                    .dataset = dataset,
                                    .config = &config,
                                    .errors = errors,
                                    .on_progress = reporter_count_images};
    g_autoptr(metrics) scores = evaluate_model(evaluation, error);
    if (!scores)
        return false;
    json_object_set_new(outcome, "metrics", metrics_to_json(scores));
    if (!errors)
        return true;
    json_t *summary = report_errors(claim, errors, refs, error);
    if (summary && m->config->task == TASK_DETECT)
        json_object_set_new(summary, "min_score", json_float(m->config->min_score));
    json_object_set_new(outcome, "error_summary", summary);
    return summary != NULL;
}

bool task_evaluate(const struct run_claim *claim, GError **error)
{
    json_auto_t *outcome = json_pack("{s:s}", "state", "succeeded");
    if (!evaluate_version(claim, json_get_string(claim->settings, "model"), true, outcome, error))
        return false;
    const char *baseline_ref = json_get_string(claim->settings, "baseline");
    if (baseline_ref) {
        json_t *baseline = json_pack("{s:s}", "model", baseline_ref);
        json_object_set_new(outcome, "baseline", baseline);
        if (!evaluate_version(claim, baseline_ref, false, baseline, error))
            return false;
    }
    reporter_flush();
    json_auto_t *reply = server_client_request_json(
        "POST", outcome, error, "/v1/runs/%" G_GINT64_FORMAT "/finish", claim->id);
    return reply != NULL;
}
