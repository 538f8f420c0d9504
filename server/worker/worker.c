#include "worker/worker.h"

#include "base/log.h"
#include "base/settings.h"
#include "net/server_client.h"
#include "worker/reporter.h"
#include "worker/tasks.h"

#include <malloc.h>
#include <signal.h>

enum { BUSY_RETRIES = 60 };

static void on_signal(G_GNUC_UNUSED int number)
{
    reporter_interrupt(); /* NOLINT(bugprone-signal-handler): it only sets an atomic flag */
}

static bool run_task(const struct run_claim *claim, GError **error)
{
    static const struct {
        const char *kind;
        bool (*run)(const struct run_claim *claim, GError **error);
    } tasks[] = {{"train", task_train},         {"evaluate", task_evaluate},
                 {"calibrate", task_calibrate}, {"stylize", task_stylize},
                 {"label", task_label},         {"adapt", task_adapt}};
    for (gsize i = 0; i < G_N_ELEMENTS(tasks); i++)
        if (json_field_is(claim->settings, "kind", tasks[i].kind))
            return tasks[i].run(claim, error);
    return fail(error, ERROR_INVALID_ARGUMENT,
                "this worker is too old for that kind of job; upgrade it");
}

static struct run_claim parse_claim(const json_t *reply)
{
    return (struct run_claim){.id = json_get_integer(reply, "id"),
                              .job_id = json_get_integer(reply, "job_id"),
                              .settings = json_object_get(reply, "settings"),
                              .has_checkpoint = json_get_boolean(reply, "has_checkpoint")};
}

static void run_job(const struct run_claim *claim)
{

    log_info("starting job %" G_GINT64_FORMAT, claim->job_id);
    reporter_start(claim->id);
    g_autoptr(GError) error = NULL;
    /* ERROR_UNAVAILABLE is a failure of this worker, not of the job, which may be retried. */
    if (run_task(claim, &error))
        log_info("job %" G_GINT64_FORMAT " succeeded", claim->job_id);
    else if (error_get_code(error) != ERROR_UNAVAILABLE)
        reporter_abort_run("failed", error->message);
    else
        reporter_abort_run(reporter_is_interrupted() ? "interrupted" : "crashed", error->message);
    reporter_stop();
    malloc_trim(0);
}

bool worker_run(GError **error)
{
    if (!settings.server)
        return fail(error, ERROR_INVALID_ARGUMENT, "a worker needs --server URL");
    server_client_init(
        (struct server_client_config){settings.server, settings.token, BUSY_RETRIES});
    signal(SIGTERM, on_signal);
    signal(SIGINT, on_signal);
    /* Each step frees and allocates the same large tensors; fresh pages would fault every time. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, G_MAXINT);
    mallopt(M_ARENA_MAX, 1);
    shim_set_thread_count(settings.threads);
    settings.plans = MANY_PLANS;

    json_auto_t *request =
        json_pack("{s:s, s:b, s:o}", "device", device_is_gpu() ? "cuda" : "cpu", "dedicated",
                  settings.dedicated, "worker",
                  json_text(settings.worker_name ? settings.worker_name : g_get_host_name()));
    while (!reporter_is_interrupted()) {
        g_autoptr(GError) failure = NULL;
        json_auto_t *claim =
            server_client_request_json("POST", request, &failure, "/v1/runs?wait=2");
        if (!claim && error_is_caused_by_input(failure)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (!claim) {
            log_error("%s", failure->message);
            g_usleep((gulong)2 * G_USEC_PER_SEC);
        } else if (json_is_object(claim)) {
            struct run_claim parsed = parse_claim(claim);
            run_job(&parsed);
            if (settings.once)
                break;
        }
    }
    return true;
}
