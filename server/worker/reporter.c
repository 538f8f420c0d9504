#include "worker/reporter.h"

#include "base/log.h"
#include "base/settings.h"
#include "net/server_client.h"

#include <math.h>
#include <stdatomic.h>
#include <unistd.h>

/* A run hangs if it does nothing for this many times --worker-timeout. */
enum { HEARTBEATS_PER_SECOND = 2, HUNG_AFTER_TIMEOUTS = 10 };

static atomic_bool interrupted, lease_lost;
static atomic_int
    idle_heartbeats; /* not seconds: a worker that serving leaves no time is not hung */
static gint64 current_run, started_at;
static GThread *sender;
static GAsyncQueue *stop_signal;

static GMutex report_lock, sending_lock;
static json_t *report; /* what has not been sent yet */
static gint64 last_delivery;

static json_t *create_empty_report(void)
{
    return json_pack("{s:[], s:[]}", "steps", "epochs");
}

static void set_progress(struct job_progress progress)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report_lock);
    json_object_set_new(report, "progress", job_progress_to_json(progress));
}

static void add_point(const char *series, json_t *point)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report_lock);
    json_array_append_new(json_object_get(report, series), point);
}

static void log_step(const struct step_record *record)
{
    add_point("steps", step_record_to_json(record));
}

static void log_epoch(const struct epoch_record *record)
{
    add_point("epochs", epoch_record_to_json(record));
}

static json_t *take_report(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report_lock);
    json_t *taken = report;
    report = create_empty_report();
    return taken;
}

/* Points carry their step, so their order does not matter. */
static void requeue_points(const json_t *unsent)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report_lock);
    json_array_extend(json_object_get(report, "steps"), json_object_get(unsent, "steps"));
    json_array_extend(json_object_get(report, "epochs"), json_object_get(unsent, "epochs"));
}

void reporter_flush(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sending_lock);
    json_auto_t *taken = take_report();
    g_autoptr(GError) error = NULL;
    json_auto_t *reply = server_client_request_json(
        "POST", taken, &error, "/v1/runs/%" G_GINT64_FORMAT "/progress", current_run);
    if (reply)
        last_delivery = g_get_monotonic_time();
    else if (error_get_code(error) == ERROR_CONFLICT ||
             g_get_monotonic_time() - last_delivery >
                 (gint64)settings.worker_timeout * G_USEC_PER_SEC)
        lease_lost = true;
    else
        requeue_points(taken);
}

bool reporter_publish(const char *resource, GBytes *file, GError **error)
{
    reporter_flush();
    g_autoptr(GBytes) reply =
        file ? server_client_request("PUT", file, error, "/v1/runs/%" G_GINT64_FORMAT "/%s",
                                     current_run, resource)
             : NULL;
    return reply != NULL;
}

void reporter_abort_run(const char *state, const char *reason)
{
    log_error("run %" G_GINT64_FORMAT " stopped: %s", current_run, reason);
    json_auto_t *outcome = json_pack("{s:s, s:o}", "state", state, "error", json_text(reason));
    json_decref(server_client_request_json("POST", outcome, NULL,
                                           "/v1/runs/%" G_GINT64_FORMAT "/finish", current_run));
}

static void *send_reports(G_GNUC_UNUSED void *unused)
{
    while (!g_async_queue_timeout_pop(stop_signal, G_USEC_PER_SEC / HEARTBEATS_PER_SECOND)) {
        reporter_flush();
        if (++idle_heartbeats / HEARTBEATS_PER_SECOND / HUNG_AFTER_TIMEOUTS >=
            settings.worker_timeout) {
            reporter_abort_run("crashed",
                               "the worker hung: it made no progress (--worker-timeout)");
            _exit(EXIT_FAILURE);
        }
    }
    return NULL;
}

void reporter_reset_watchdog(void)
{
    idle_heartbeats = 0;
}

void reporter_start(gint64 run)
{
    current_run = run;
    lease_lost = false;
    idle_heartbeats = 0;
    report = create_empty_report();
    started_at = last_delivery = g_get_monotonic_time();
    stop_signal = g_async_queue_new();
    sender = g_thread_new("reporter", send_reports, NULL);
}

void reporter_stop(void)
{
    g_async_queue_push(stop_signal, &stop_signal);
    g_thread_join(sender);
    g_async_queue_unref(stop_signal);
    json_decref(report);
}

static bool check_cancelled(GError **error)
{
    reporter_reset_watchdog();
    if (lease_lost)
        return fail(error, ERROR_CONFLICT, "the server cancelled the run, or is unreachable");
    return !interrupted || fail(error, ERROR_UNAVAILABLE, "the worker was told to stop");
}

static bool save_checkpoint(GBytes *file, int epoch, gint64 step, GError **error)
{
    reporter_flush(); /* a resumed run will not log the steps before this again */
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) reply = server_client_request("PUT", file, &failure,
                                                    "/v1/runs/%" G_GINT64_FORMAT
                                                    "/checkpoint?epoch=%d&step=%" G_GINT64_FORMAT,
                                                    current_run, epoch, step);
    if (!reply && error_get_code(failure) != ERROR_DISK_FULL) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (!reply)
        log_error("continuing without a new checkpoint: %s", failure->message);
    return true;
}

struct trainer_callbacks reporter_get_callbacks(void)
{
    return (struct trainer_callbacks){set_progress, log_step, log_epoch, save_checkpoint,
                                      check_cancelled};
}

bool reporter_count_images(G_GNUC_UNUSED void *unused, guint done_count, guint total_count,
                           GError **error)
{
    double seconds = (double)(g_get_monotonic_time() - started_at) / G_USEC_PER_SEC;
    set_progress(
        (struct job_progress){.epoch = 1,
                              .fraction = (double)done_count / total_count,
                              .images_per_second = done_count / seconds,
                              .eta_seconds = seconds * (total_count - done_count) / done_count});
    return check_cancelled(error);
}

void reporter_interrupt(void)
{
    interrupted = true;
}

bool reporter_is_interrupted(void)
{
    return interrupted;
}
