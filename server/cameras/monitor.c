#include "cameras/monitor.h"

#include "base/times.h"
#include "cameras/persistence.h"
#include "cameras/response.h"
#include "cameras/verdict.h"

struct camera_monitor {
    struct store *store;
    struct model_cache *models;
    struct inference_queue *queue;
    gint64 started_at;
    GMutex lock;         /* guards `entries` and each user_count; never held while waiting */
    GHashTable *entries; /* by name */
};

/* It exists while it has users or a loaded camera. */
typedef struct camera_entry {
    camera_monitor *monitor;
    char *name;
    int user_count;
    GMutex lock;
    camera *camera; /* NULL until it is loaded */
} camera_entry;

camera_monitor *monitor_new(struct store *store, struct model_cache *models,
                            struct inference_queue *queue)
{
    camera_monitor *monitor = g_new(camera_monitor, 1);
    *monitor = (camera_monitor){.store = store,
                                .models = models,
                                .queue = queue,
                                .started_at = time_now(),
                                .entries = g_hash_table_new(g_str_hash, g_str_equal)};
    g_mutex_init(&monitor->lock);
    return monitor;
}

static camera_entry *ref_entry(camera_monitor *monitor, const char *name)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&monitor->lock);
    camera_entry *entry = g_hash_table_lookup(monitor->entries, name);
    if (!entry) {
        entry = g_new0(camera_entry, 1);
        entry->monitor = monitor;
        entry->name = g_strdup(name);
        g_mutex_init(&entry->lock);
        g_hash_table_insert(monitor->entries, entry->name, entry);
    }
    entry->user_count++;
    return entry;
}

static void unref_entry(camera_entry *entry)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&entry->monitor->lock);
    if (--entry->user_count || entry->camera)
        return;
    g_hash_table_remove(entry->monitor->entries, entry->name);
    g_mutex_clear(&entry->lock);
    g_free(entry->name);
    g_free(entry);
}

static camera_entry *lock_entry(camera_monitor *monitor, const char *name)
{
    camera_entry *entry = ref_entry(monitor, name);
    g_mutex_lock(&entry->lock);
    return entry;
}

/* NULL if another thread holds the lock. */
static camera_entry *try_lock_entry(camera_monitor *monitor, const char *name)
{
    camera_entry *entry = ref_entry(monitor, name);
    if (g_mutex_trylock(&entry->lock))
        return entry;
    unref_entry(entry);
    return NULL;
}

static void unlock_entry(camera_entry *entry)
{
    g_mutex_unlock(&entry->lock);
    unref_entry(entry);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(camera_entry, unlock_entry)

static camera *get_camera(camera_entry *entry, GError **error)
{
    if (!entry->camera)
        entry->camera = camera_load(entry->monitor->store, entry->name, error);
    return entry->camera;
}

/* The next use loads the stored state. */
static void unload_camera(camera_entry *entry)
{
    g_clear_pointer(&entry->camera, camera_free);
}

static json_t *save_config(camera_entry *entry, camera_config *config, bool *is_new, GError **error)
{
    json_auto_t *json = camera_config_to_json(config);
    json_t *saved = store_put_camera(entry->monitor->store, entry->name, json, is_new, error);
    if (saved && entry->camera) {
        camera_config_unref(entry->camera->config);
        entry->camera->config = camera_config_ref(config);
    }
    return saved;
}

json_t *monitor_put_camera(camera_monitor *monitor, const char *name, const json_t *json,
                           bool *is_new, GError **error)
{
    g_autoptr(camera_entry) entry = lock_entry(monitor, name);
    const camera *cam = get_camera(entry, NULL);
    g_autoptr(camera_config) config =
        cam ? camera_config_replace(cam->config, json, error) : camera_config_parse(json, error);
    return config ? save_config(entry, config, is_new, error) : NULL;
}

json_t *monitor_patch_camera(camera_monitor *monitor, const char *name, const json_t *patch,
                             GError **error)
{
    g_autoptr(camera_entry) entry = lock_entry(monitor, name);
    const camera *cam = get_camera(entry, error);
    g_autoptr(camera_config) config =
        cam ? camera_config_apply_patch(cam->config, patch, error) : NULL;
    return config ? save_config(entry, config, &(bool){false}, error) : NULL;
}

bool monitor_delete_camera(camera_monitor *monitor, const char *name, GError **error)
{
    g_autoptr(camera_entry) entry = lock_entry(monitor, name);
    camera *cam = get_camera(entry, error);
    bool is_deleted = cam && camera_delete(monitor->store, name, cam, error);
    unload_camera(entry);
    return is_deleted;
}

camera_config *monitor_get_config(camera_monitor *monitor, const char *name, GError **error)
{
    g_autoptr(camera_entry) entry = lock_entry(monitor, name);
    const camera *cam = get_camera(entry, error);
    return cam ? camera_config_ref(cam->config) : NULL;
}

static void save_health(camera_entry *entry, const char *event)
{
    if (!camera_save_health(entry->monitor->store, entry->name, entry->camera, event, NULL))
        unload_camera(entry);
}

static void record_failure(camera_entry *entry, enum camera_status status, const char *reason)
{
    save_health(entry, health_record_failure(&entry->camera->health, status, reason));
}

struct frame_task {
    camera *camera;
    const struct frame *frame;
    struct frame_detector detector;
    frame_result *result;
};

static bool run_frame_task(void *context, GError **error)
{
    struct frame_task *task = context;
    task->result = camera_process_frame(task->camera, task->frame, &task->detector, error);
    return task->result != NULL;
}

static frame_result *run_pipeline(camera_entry *entry, const struct frame *frame,
                                  struct frame_detector detector, struct timing *timing,
                                  GError **error)
{
    struct frame_task task = {entry->camera, frame, detector, NULL};
    struct predict_request request = detector.request;
    request.file = frame->file;
    inference_queue_run(entry->monitor->queue,
                        (struct inference_task){
                            .run = run_frame_task,
                            .context = &task,
                            .priority = PRIORITY_CAMERA,
                            .memory_bytes = frame->file ? predict_estimate_memory(&request) : 0},
                        timing, error);
    return task.result;
}

/* `name` is NULL for the server's default in `role`. */
static struct named_model load_model(struct model_cache *cache, const char *name, const char *role,
                                     GError **error)
{
    char *version = NULL;
    model *loaded = model_cache_get_for_camera(cache, name, role, &version, error);
    return (struct named_model){loaded, version};
}

static struct named_model load_default_detector(void *cache, GError **error)
{
    return load_model(cache, NULL, "detect", error);
}

json_t *monitor_submit_frame(camera_monitor *monitor, const char *name, struct frame frame,
                             struct timing *timing, GError **error)
{
    frame.received_at = time_now();
    g_autoptr(camera_entry) entry = lock_entry(monitor, name);
    const camera *cam = get_camera(entry, error);
    if (!cam)
        return NULL;
    g_auto(model_pair) models = {0};
    struct frame_detector detector = {0};
    g_autoptr(frame_result) result = NULL;
    struct named_model selected = load_model(monitor->models, cam->config->model, "camera", error);
    if (model_pair_init(&models, selected, load_default_detector, monitor->models, error)) {
        detector = frame_detector_create(&models, cam->config, cam->config->sensitivity);
        result = run_pipeline(entry, &frame, detector, timing, error);
    }
    if (!result) {
        bool is_dropped = error_get_code(*error) == ERROR_UNAVAILABLE;
        record_failure(entry, is_dropped ? CAMERA_OVERLOADED : CAMERA_FAILING, (*error)->message);
        return NULL;
    }
    json_t *open_alerts = camera_save_frame(monitor->store, name, cam, result, error);
    if (!open_alerts) {
        unload_camera(entry);
        return NULL;
    }
    if (result->view)
        camera_save_background(monitor->store, name, result->view);
    json_t *response = frame_result_to_json(result, &detector, cam->config);
    json_object_set_new(response, "alerts", open_alerts);
    return response;
}

GBytes *monitor_get_snapshot(camera_monitor *monitor, const char *name, const char *view_name,
                             gint64 *time, GError **error)
{
    g_autoptr(camera_entry) entry = lock_entry(monitor, name);
    const camera *cam = get_camera(entry, error);
    if (!cam)
        return NULL;
    if (view_name) {
        const view *v = views_find(cam->views, view_name);
        if (!v || !v->snapshot)
            return fail_null(
                error, ERROR_NOT_FOUND,
                "camera '%s' has sent no frame of the view '%s' since the server started", name,
                view_name);
        *time = v->last_time;
        return g_bytes_ref(v->snapshot);
    }
    if (!cam->snapshot)
        return store_read_snapshot(monitor->store, name, time, error);
    *time = cam->snapshot_time;
    return g_bytes_ref(cam->snapshot);
}

/* An alert outlives its camera, so the entry may have none. NULL if there is no such alert. */
static camera_entry *lock_alert_camera(camera_monitor *monitor, gint64 id, GError **error)
{
    json_auto_t *alert = store_get_alert(monitor->store, id, error);
    return alert ? lock_entry(monitor, json_get_string(alert, "camera")) : NULL;
}

json_t *monitor_close_alert(camera_monitor *monitor, gint64 id, GError **error)
{
    g_autoptr(camera_entry) entry = lock_alert_camera(monitor, id, error);
    json_auto_t *alert = entry ? store_get_alert(monitor->store, id, error) : NULL;
    if (!alert || !alert_parse(alert).is_open)
        return json_incref(alert);
    camera *cam = get_camera(entry, error);
    if (cam && camera_close_alert(monitor->store, entry->name, cam, id, error))
        return store_get_alert(monitor->store, id, error);
    unload_camera(entry);
    return NULL;
}

json_t *monitor_judge_alert(camera_monitor *monitor, gint64 id, const json_t *request,
                            GError **error)
{
    g_autoptr(camera_entry) entry = lock_alert_camera(monitor, id, error);
    json_t *judged = entry ? judge_alert(monitor->store, id, request, error) : NULL;
    struct alert *alert =
        judged && entry->camera ? tracker_find_alert(entry->camera->tracker, id) : NULL;
    if (alert)
        alert->is_dismissed = alert_parse(judged).is_dismissed;
    return judged;
}

void monitor_report_unreachable(camera_monitor *monitor, const char *name, const char *reason)
{
    g_autoptr(camera_entry) entry = lock_entry(monitor, name);
    if (get_camera(entry, NULL))
        record_failure(entry, CAMERA_UNREACHABLE, reason);
}

void monitor_check_silence(camera_monitor *monitor)
{
    g_auto(GStrv) names = store_list_camera_names(monitor->store, NULL);
    for (int i = 0; names && names[i]; i++) {
        /* A camera that is in use is checked on a later call. */
        g_autoptr(camera_entry) entry = try_lock_entry(monitor, names[i]);
        camera *cam = entry ? get_camera(entry, NULL) : NULL;
        const char *event =
            cam ? health_check_silence(&cam->health, cam->config, monitor->started_at, time_now())
                : NULL;
        if (event)
            save_health(entry, event);
    }
}
