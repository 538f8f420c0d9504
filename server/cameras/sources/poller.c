#include "cameras/sources/poller.h"

#include "base/log.h"
#include "cameras/sources/source.h"
#include "store/cameras.h"

#include <math.h>
#include <stdatomic.h>

enum {
    TICKS_PER_SECOND = 20,
    /* A camera becomes unreachable when its first attempt and this many retries have failed. */
    RETRY_COUNT = 3,
    FIRST_RETRY_USEC = 2 * G_USEC_PER_SEC,  /* or the interval, if that is shorter */
    MAX_BACKOFF_USEC = 30 * G_USEC_PER_SEC, /* or the interval, if that is longer */
};

/* One polled camera. It is reference-counted, since a poll can outlast its camera. */
struct schedule {
    char *name;

    /* The scheduler thread's. Times are monotonic, in microseconds. */
    gint64 interval;
    gint64 due_time; /* of the next regular poll */
    bool has_phase;  /* false until `due_time` is randomized, after a new camera's first poll */
    bool has_changed;

    /* The poll's while `is_polling`, and otherwise the scheduler thread's. */
    atomic_bool is_polling;
    camera_source *source;
    int capture_failure_count, rejection_count; /* consecutive */
    gint64 retry_time;                          /* if not 0, it takes precedence over `due_time` */
};

static struct store *store;
static camera_monitor *monitor;
static GAsyncQueue *changed_names;

static void clear_schedule(void *pointer)
{
    struct schedule *schedule = pointer;
    g_free(schedule->name);
    g_clear_pointer(&schedule->source, source_free);
}

static void unref_schedule(void *pointer)
{
    g_atomic_rc_box_release_full(pointer, clear_schedule);
}

/* Exponential, with jitter so that cameras behind one failed link do not retry together. */
static gint64 compute_retry_time(const camera_config *config, int failure_count)
{
    double interval = config->interval_seconds * G_USEC_PER_SEC;
    double delay = ldexp(MIN(interval, FIRST_RETRY_USEC), MIN(failure_count, 32) - 1);
    delay = MIN(delay, MAX(interval, MAX_BACKOFF_USEC));
    return g_get_monotonic_time() + (gint64)(delay * g_random_double_range(0.8, 1));
}

static void handle_capture_failure(struct schedule *schedule, const camera_config *config,
                                   const GError *error)
{
    schedule->capture_failure_count++;
    schedule->retry_time = compute_retry_time(config, schedule->capture_failure_count);
    if (schedule->capture_failure_count > RETRY_COUNT || error_is_caused_by_input(error))
        monitor_report_unreachable(monitor, schedule->name, error->message);
}

static void submit_frame(struct schedule *schedule, const camera_config *config,
                         const captured_frame *captured)
{
    g_autoptr(GError) error = NULL;
    struct frame frame = {
        .file = captured->file, .pixels = captured->pixels, .time = captured->time};
    json_auto_t *detections =
        monitor_submit_frame(monitor, schedule->name, frame, &(struct timing){0}, &error);
    schedule->capture_failure_count = 0;
    schedule->rejection_count = detections ? 0 : schedule->rejection_count + 1;
    /* One corrupt snapshot should not cost a whole interval. */
    if (schedule->rejection_count == 1)
        schedule->retry_time = compute_retry_time(config, 1);
    if (!detections && !error_is_caused_by_input(error))
        log_error("camera %s lost a frame: %s", schedule->name, error->message);
}

static void poll_camera(struct schedule *schedule)
{
    g_autoptr(camera_config) config = monitor_get_config(monitor, schedule->name, NULL);
    if (!config || !config->url)
        return; /* it changed after this poll was scheduled */
    if (!schedule->source || !source_matches_config(schedule->source, config)) {
        g_clear_pointer(&schedule->source, source_free);
        schedule->source = source_new(config);
        schedule->capture_failure_count = 0;
    }

    g_autoptr(GError) error = NULL;
    g_auto(captured_frame) captured = {0};
    bool has_frame = source_capture_frame(schedule->source, &captured, &error);
    g_autoptr(camera_config) current = monitor_get_config(monitor, schedule->name, NULL);
    if (!current || !source_matches_config(schedule->source, current))
        schedule->retry_time = g_get_monotonic_time(); /* the result is from outdated settings */
    else if (has_frame)
        submit_frame(schedule, config, &captured);
    else
        handle_capture_failure(schedule, config, error);
}

static void run_poll(void *pointer, G_GNUC_UNUSED void *unused)
{
    struct schedule *schedule = pointer;
    poll_camera(schedule);
    schedule->is_polling = false;
    unref_schedule(schedule);
}

/* Random phases spread the cameras' polls over the interval. */
static void randomize_phase(struct schedule *schedule, gint64 now)
{
    schedule->due_time =
        now + (gint64)(g_random_double_range(0.01, 1) * (double)schedule->interval);
    schedule->has_phase = true;
}

/* `previous` is NULL at start-up. A camera that is added later is polled at once. */
static GHashTable *build_schedules(GHashTable *previous, json_t *intervals, gint64 now)
{
    GHashTable *schedules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, unref_schedule);
    const char *name;
    json_t *seconds;
    json_object_foreach (intervals, name, seconds) {
        struct schedule *schedule = previous ? g_hash_table_lookup(previous, name) : NULL;
        if (schedule) {
            g_atomic_rc_box_acquire(schedule);
        } else {
            schedule = g_atomic_rc_box_new0(struct schedule);
            schedule->name = g_strdup(name);
        }
        schedule->interval = (gint64)(json_number_value(seconds) * G_USEC_PER_SEC);
        schedule->due_time = MIN(schedule->due_time, now + schedule->interval);
        if (!previous)
            randomize_phase(schedule, now);
        g_hash_table_insert(schedules, schedule->name, schedule);
    }
    return schedules;
}

/* Returns false if the store could not be read, which leaves *schedules as it was. */
static bool reload_schedules(GHashTable **schedules, gint64 now)
{
    json_auto_t *intervals = store_list_polled_cameras(store, NULL);
    if (!intervals)
        return false;
    g_autoptr(GHashTable) previous = *schedules;
    *schedules = build_schedules(previous, intervals, now);
    return true;
}

/* Returns whether any camera changed since the last call. */
static bool mark_changed_schedules(GHashTable *schedules)
{
    bool has_any_changed = false;
    for (char *name; (name = g_async_queue_try_pop(changed_names)); g_free(name)) {
        struct schedule *schedule = schedules ? g_hash_table_lookup(schedules, name) : NULL;
        if (schedule)
            schedule->has_changed = true;
        has_any_changed = true;
    }
    return has_any_changed;
}

static void start_poll_if_due(GThreadPool *pool, struct schedule *schedule, gint64 now)
{
    if (schedule->is_polling)
        return;
    /* New settings may be the remedy, so they end a backoff. */
    if (schedule->has_changed && schedule->retry_time)
        schedule->retry_time = now;
    schedule->has_changed = false;
    if (now < (schedule->retry_time ? schedule->retry_time : schedule->due_time))
        return;

    if (!schedule->has_phase || schedule->retry_time)
        randomize_phase(schedule, now);
    else
        schedule->due_time = MAX(schedule->due_time + schedule->interval, now);
    schedule->retry_time = 0;
    schedule->is_polling = true;
    g_thread_pool_push(pool, g_atomic_rc_box_acquire(schedule), NULL);
}

static void start_due_polls(GThreadPool *pool, GHashTable *schedules, gint64 now)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, schedules);
    for (void *schedule; g_hash_table_iter_next(&iterator, NULL, &schedule);)
        start_poll_if_due(pool, schedule, now);
}

static void *run_scheduler(G_GNUC_UNUSED void *unused)
{
    /* One thread for each running poll, so that a dead camera delays no other. */
    GThreadPool *pool = g_thread_pool_new(run_poll, NULL, -1, FALSE, NULL);
    GHashTable *schedules = NULL;
    bool is_stale = true;
    for (guint tick = 0;; tick++) {
        gint64 now = g_get_monotonic_time();
        if (mark_changed_schedules(schedules) || is_stale)
            is_stale = !reload_schedules(&schedules, now);
        if (schedules)
            start_due_polls(pool, schedules, now);
        if (tick % TICKS_PER_SECOND == 0)
            monitor_check_silence(monitor);
        g_usleep(G_USEC_PER_SEC / TICKS_PER_SECOND);
    }
    return NULL;
}

/* Requests are served before poller_start() is called. */
static GAsyncQueue *get_changed_names(void)
{
    if (g_once_init_enter_pointer(&changed_names))
        g_once_init_leave_pointer(&changed_names, g_async_queue_new());
    return changed_names;
}

void poller_start(struct store *camera_store, camera_monitor *cameras)
{
    store = camera_store;
    monitor = cameras;
    get_changed_names();
    g_thread_unref(g_thread_new("poller", run_scheduler, NULL));
}

void poller_notify_change(const char *name)
{
    g_async_queue_push(get_changed_names(), g_strdup(name));
}
