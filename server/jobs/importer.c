#include "jobs/importer.h"

#include "base/files.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "base/spool.h"
#include "dataset/import.h"
#include "net/fetch.h"
#include "store/store.h"

#include <glib/gstdio.h>

static const struct worker_info IMPORT_CLAIMANT = {.name = "server", .imports = true};

/* The fraction of an import job's progress that its download accounts for. */
static const double DOWNLOAD_PROGRESS_FRACTION = 0.8;

static char *store_upload_file(void *context, GBytes *content, GError **error)
{
    return upload_add_file(context, content, error);
}

static bool store_upload_sample(void *context, json_t *record, GError **error)
{
    return upload_add_sample(context, record, error);
}

/* Blocks while MAX_IMPORTS are running: each uses every core and holds its labels in memory. */
static void update_running_import_count(int change)
{
    enum { MAX_IMPORTS = 3 };
    static GMutex lock;
    static GCond changed;
    static int running;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    /* NOLINTNEXTLINE(bugprone-infinite-loop): other threads lower it during the wait */
    while (running + change > MAX_IMPORTS)
        g_cond_wait(&changed, &lock);
    running += change;
    g_cond_signal(&changed);
}

json_t *import_archive(struct store *store, int archive, const char *name, gint64 run,
                       GError **error)
{
    update_running_import_count(1);
    parallel_set_thread_count(settings.threads);
    g_autoptr(upload) u = upload_begin(store, error);
    json_auto_t *report =
        u ? dataset_import(archive, (struct import_sink){store_upload_file, store_upload_sample, u},
                           error)
          : NULL;
    update_running_import_count(-1);
    return report ? upload_publish(u, name, run, report, error) : NULL;
}

struct download {
    struct store *store;
    gint64 run, reported_at;
    int spool;
};

/* The progress report fails once the job is cancelled, which aborts the download. */
static bool on_download(void *context, const char *data, gsize size, double fraction,
                        GError **error)
{
    struct download *download = context;
    if (g_get_monotonic_time() - download->reported_at > G_USEC_PER_SEC / 2) {
        download->reported_at = g_get_monotonic_time();
        json_auto_t *report = json_pack("{s:{s:i, s:f}}", "progress", "epoch", 1, "fraction",
                                        DOWNLOAD_PROGRESS_FRACTION * fraction);
        if (!store_record_progress(download->store, download->run, report, error))
            return false;
    }
    return check_disk_space(store_get_data_directory(download->store), size, error) &&
           spool_write(download->spool, data, size, error);
}

static bool import_url(struct store *store, gint64 run, const char *url, GError **error)
{
    g_autofd int spool = spool_open(settings.data, error);
    if (spool < 0)
        return false;
    int status;
    g_autoptr(GBytes) response_body =
        fetch((struct fetch){.url = url,
                             .max_megabytes = settings.max_archive_gb * (gint64)1000,
                             .limit_name = "--max-archive-gb",
                             .on_data = on_download,
                             .context = &(struct download){store, run, 0, spool}},
              &status, error);
    if (response_body && status != 200)
        return fail(error, ERROR_UPSTREAM, "the archive's URL returned status %d", status);
    json_auto_t *dataset = response_body ? import_archive(store, spool, NULL, run, error) : NULL;
    return dataset != NULL;
}

static void *run_import_jobs(void *store)
{
    for (guint64 seen_generation = 0; store_wait_for_jobs(store, &seen_generation, G_MAXINT64);) {
        json_auto_t *claim = store_has_queued_job(store, IMPORT_CLAIMANT)
                                 ? store_claim_job(store, IMPORT_CLAIMANT, NULL)
                                 : NULL;
        gint64 run = json_get_integer(claim, "id");
        g_autoptr(GError) error = NULL;
        if (run && !import_url(store, run,
                               json_get_string(json_object_get(claim, "settings"), "private_url"),
                               &error)) {
            g_autofree char *reason = g_utf8_make_valid(error->message, -1);
            g_autoptr(GError) store_error = NULL;
            while (!store_end_run(store, run, RUN_FAILED, NULL, reason, &store_error) &&
                   error_get_code(store_error) == ERROR_DISK_FULL) {
                g_clear_error(&store_error);
                g_usleep(G_USEC_PER_SEC);
            }
        }
    }
    return NULL;
}

void importer_start(struct store *store)
{
    g_thread_unref(g_thread_new("importer", run_import_jobs, store));
}
