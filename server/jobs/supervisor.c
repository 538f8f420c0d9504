#include "jobs/supervisor.h"

#include "base/log.h"
#include "base/settings.h"
#include "nn/torch/tensors.h"
#include "store/store.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_TIMEOUT_SECONDS = 20, RETENTION_INTERVAL_SECONDS = 30, LOWEST_PRIORITY = 19 };

struct slot {
    GThread *thread;
    char *name;
    GPid pid;                /* 0 when it has no worker; guarded by `lock`, as is: */
    int seconds_without_run; /* without a run */
};

static struct supervisor_config config;
static struct slot *slots;
static GStrv worker_environment;
static GMutex lock;
static GCond worker_exited;
static bool stopping;

/* Runs in the child, between fork and exec. */
static void prepare_child(G_GNUC_UNUSED void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0 && write(score, "1000", 4) < 0) /* when memory runs out, serving goes last */
        close(score);
    setpgid(0, 0); /* Ctrl-C is for the server, which then stops its workers in good order */
    /* A prediction takes a core from the idle class at once; from a merely nice task, it waits. */
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
}

static bool spawn_worker(struct slot *slot)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autoptr(GError) error = NULL;
    char *arguments[] = {"/proc/self/exe", "firetower", "worker", "--once",
                         "--name",         slot->name,  NULL};
    slot->seconds_without_run = 0;
    if (!stopping && !g_spawn_async(NULL, arguments, worker_environment,
                                    G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
                                    prepare_child, NULL, &slot->pid, &error))
        log_error("cannot start a worker: %s", error->message);
    return slot->pid != 0;
}

/* Returns whether the worker exited cleanly. */
static bool wait_for_worker(struct slot *slot)
{
    /* It is reaped only under the lock, so that its pid is never signalled after reuse. */
    siginfo_t exit_info = {0};
    waitid(P_PID, (id_t)slot->pid, &exit_info, WEXITED | WNOWAIT);
    g_autofree char *reason =
        exit_info.si_code == CLD_EXITED
            ? g_strdup_printf("the worker exited with status %d", exit_info.si_status)
            : g_strdup_printf("the worker was ended by signal %d%s", exit_info.si_status,
                              exit_info.si_status == SIGKILL || exit_info.si_status == SIGTRAP ||
                                      exit_info.si_status == SIGABRT
                                  ? "; if memory ran out, lower 'batch_size' or --cache-mb"
                                  : "");
    g_mutex_lock(&lock);
    waitpid(slot->pid, NULL, 0);
    slot->pid = 0;
    enum run_end end_state = stopping ? RUN_INTERRUPTED : RUN_CRASHED;
    g_cond_broadcast(&worker_exited);
    g_mutex_unlock(&lock);
    store_abandon_runs(config.store, slot->name, 0, end_state, reason);
    return exit_info.si_code == CLD_EXITED && exit_info.si_status == 0;
}

static void *supervise_slot(void *pointer)
{
    struct slot *slot = pointer;
    for (guint64 seen_version = 0; store_wait_for_jobs(config.store, &seen_version, G_MAXINT64);) {
        if (!store_has_queued_job(config.store, (struct worker_info){.has_gpu = device_is_gpu()}))
            continue;
        if (!spawn_worker(slot) || !wait_for_worker(slot))
            g_usleep(G_USEC_PER_SEC / 2);
        seen_version = 0;
    }
    return NULL;
}

/* A worker that has lost its run and does not exit would occupy its slot indefinitely. */
static void kill_if_without_run(struct slot *slot)
{
    bool has_run = store_has_open_run(config.store, slot->name);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    slot->seconds_without_run = has_run || !slot->pid ? 0 : slot->seconds_without_run + 1;
    if (slot->seconds_without_run > MAX(config.settings->worker_timeout, 3))
        kill(slot->pid, SIGKILL);
}

static void *run_maintenance(G_GNUC_UNUSED void *unused)
{
    for (guint second = 0;; second++) {
        if (second % RETENTION_INTERVAL_SECONDS == 0)
            store_apply_retention(config.store);
        g_usleep(G_USEC_PER_SEC);
        store_abandon_runs(config.store, NULL, config.settings->worker_timeout, RUN_CRASHED,
                           "the worker went silent (--worker-timeout)");
        for (int i = 0; i < config.settings->workers; i++)
            kill_if_without_run(&slots[i]);
    }
    return NULL;
}

static void set_worker_variable(const char *variable, const char *value)
{
    worker_environment = g_environ_setenv(worker_environment, variable, value ? value : "", TRUE);
}

static void set_worker_integer(const char *variable, int value)
{
    g_autofree char *text = g_strdup_printf("%d", value);
    set_worker_variable(variable, text);
}

void supervisor_start(struct supervisor_config supervisor_config)
{
    config = supervisor_config;
    worker_environment = g_get_environ();
    set_worker_variable("FIRETOWER_SERVER", config.server_url);
    set_worker_variable("FIRETOWER_TOKEN", config.token);
    set_worker_variable("FIRETOWER_ENGINE", config.settings->engine);
    set_worker_variable("FIRETOWER_PRECISION", config.settings->precision);
    set_worker_variable("FIRETOWER_LOG_FORMAT", config.settings->log_format);
    set_worker_variable("FIRETOWER_DEVICE", config.settings->device);
    set_worker_integer("FIRETOWER_THREADS",
                       MAX(1, config.settings->threads / MAX(config.settings->workers, 1)));
    set_worker_integer("FIRETOWER_WORKER_TIMEOUT", config.settings->worker_timeout);
    set_worker_integer("FIRETOWER_CACHE_MB", config.settings->cache_mb);
    set_worker_integer("FIRETOWER_MAX_MEGAPIXELS", config.settings->max_megapixels);

    slots = g_new0(struct slot, config.settings->workers);
    for (int i = 0; i < config.settings->workers; i++) {
        /* Runs are matched by name, so this must differ from any remote worker's host name. */
        slots[i].name = g_strdup_printf("local-%d@%d", i + 1, getpid());
        slots[i].thread = g_thread_new("supervisor", supervise_slot, &slots[i]);
    }
    g_thread_unref(g_thread_new("sweeper", run_maintenance, NULL));
}

static void signal_workers(int number)
{
    for (int i = 0; i < config.settings->workers; i++)
        if (slots[i].pid)
            kill(slots[i].pid, number);
}

void supervisor_stop(void)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)STOP_TIMEOUT_SECONDS * G_USEC_PER_SEC;
    g_mutex_lock(&lock);
    stopping = true;
    signal_workers(SIGTERM);
    for (int i = 0; i < config.settings->workers; i++)
        while (slots[i].pid && g_cond_wait_until(&worker_exited, &lock, deadline))
            ;
    signal_workers(SIGKILL);
    g_mutex_unlock(&lock);

    store_end_waits(config.store);
    for (int i = 0; i < config.settings->workers; i++)
        g_thread_join(slots[i].thread);
}
