#include "cameras/persistence.h"

#include "base/log.h"
#include "base/times.h"
#include "store/backgrounds.h"

/* A background changes slowly and is large, so it is not saved with every frame. */
enum { BACKGROUND_SAVE_INTERVAL_MS = 5 * 60 * MILLISECONDS };

/* Without one, the view starts another. */
static background *load_background(struct store *store, const char *name, const view *v)
{
    g_autoptr(GBytes) bytes = store_read_background(store, name, v->name, NULL);
    return bytes ? background_parse(bytes) : NULL;
}

void camera_save_background(struct store *store, const char *name, view *v)
{
    if (!v->is_stable || !v->background || !background_is_ready(v->background) ||
        (v->has_saved_background &&
         v->background->time - v->saved_background_time < BACKGROUND_SAVE_INTERVAL_MS))
        return;
    g_autoptr(GBytes) bytes = background_serialize(v->background);
    g_autoptr(GError) error = NULL;
    if (!store_put_background(store, name, v->name, bytes, &error))
        log_error("could not save the background of camera %s: %s", name, error->message);
    v->has_saved_background = true;
    v->saved_background_time = v->background->time;
}

camera *camera_load(struct store *store, const char *name, GError **error)
{
    json_auto_t *rows = store_load_camera(store, name, TRACKER_MAX_CLOSED_ALERTS, error);
    g_autoptr(camera_config) config =
        rows ? camera_config_parse(json_object_get(rows, "settings"), error) : NULL;
    if (!config)
        return NULL;
    camera *cam = camera_new(config);
    cam->health = health_parse(json_object_get(rows, "health"));
    cam->frame_count = json_get_integer(rows, "frame_count");

    const json_t *frames = json_object_get(rows, "frames");
    for (size_t i = 0; i < json_array_size(frames); i++)
        g_ptr_array_add(cam->tracker->frames, frame_record_parse(json_array_get(frames, i)));
    const json_t *alerts = json_object_get(rows, "alerts");
    for (size_t i = 0; i < json_array_size(alerts); i++) {
        struct alert alert = alert_parse(json_array_get(alerts, i));
        g_ptr_array_add(cam->tracker->alerts, g_memdup2(&alert, sizeof alert));
    }
    const json_t *views = json_object_get(rows, "views");
    for (size_t i = 0; i < json_array_size(views); i++) {
        view *v = view_parse(json_array_get(views, i));
        if (v)
            g_ptr_array_add(cam->views, v);
        if (v && v->is_stable) {
            tracker_mark_view_stable(cam->tracker, v->name);
            v->background = load_background(store, name, v);
        }
    }
    return cam;
}

bool camera_save_health(struct store *store, const char *name, const camera *cam, const char *event,
                        GError **error)
{
    json_auto_t *health = health_to_json(&cam->health);
    struct camera_update update = {.name = name, .health = health, .event = event};
    json_auto_t *open_alerts = store_update_camera(store, &update, error);
    return open_alerts != NULL;
}

static void clear_preceding_frame(void *pointer)
{
    struct preceding_frame *frame = pointer;
    json_decref(frame->record);
    g_bytes_unref(frame->file);
}

static GArray *list_preceding_frames(const camera *cam, const struct alert *alert)
{
    g_autoptr(GArray) images =
        recent_images_find_preceding(cam->recent_images, &alert->scene, alert->first_seen);
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct preceding_frame));
    g_array_set_clear_func(frames, clear_preceding_frame);
    for (guint i = 0; i < images->len; i++) {
        const struct recent_image *recent = &g_array_index(images, struct recent_image, i);
        struct preceding_frame frame = {recent->time, recent_image_to_json(recent),
                                        g_bytes_ref(recent->file)};
        g_array_append_val(frames, frame);
    }
    return frames;
}

static struct alert_update create_alert_update(const camera *cam, const struct alert_change *change)
{
    static const char *const events[] = {
        [ALERT_UPDATED] = NULL, [ALERT_OPENED] = "alert.opened", [ALERT_CLOSED] = "alert.closed"};
    json_t *evidence = json_array();
    for (guint i = 0; i < change->evidence->len; i++)
        json_array_append_new(
            evidence, observation_to_json(&g_array_index(change->evidence, struct observation, i)));
    return (struct alert_update){.id = &change->alert->id,
                                 .record = alert_to_json(change->alert),
                                 .evidence = evidence,
                                 .preceding_frames = change->kind == ALERT_OPENED
                                                         ? list_preceding_frames(cam, change->alert)
                                                         : NULL,
                                 .event = events[change->kind]};
}

static void clear_alert_update(void *pointer)
{
    struct alert_update *update = pointer;
    json_decref(update->record);
    json_decref(update->evidence);
    g_clear_pointer(&update->preceding_frames, g_array_unref);
}

/* From an array of struct alert_change. */
static GArray *create_alert_updates(const camera *cam, const GArray *changes)
{
    GArray *updates = g_array_new(FALSE, FALSE, sizeof(struct alert_update));
    g_array_set_clear_func(updates, clear_alert_update);
    for (guint i = 0; i < changes->len; i++) {
        struct alert_update update =
            create_alert_update(cam, &g_array_index(changes, struct alert_change, i));
        g_array_append_val(updates, update);
    }
    return updates;
}

/* A frame keeps its file for two confirmation windows, in every view and at any frame rate. */
static gint64 find_first_retained_file(const camera *cam, const frame_record *latest)
{
    gint64 length = 2 * (gint64)cam->config->window_frames;
    gint64 first = latest->number + 1 - length * MAX(camera_count_stable_views(cam), 1);
    for (guint i = 0; i < cam->tracker->frames->len && !latest->is_time_estimated; i++) {
        const frame_record *record = cam->tracker->frames->pdata[i];
        if (ABS(record->time - latest->time) < length * MILLISECONDS)
            first = MIN(first, record->number);
    }
    return first;
}

static json_t *list_view_names(const camera *cam)
{
    json_t *names = json_array();
    for (guint i = 0; i < cam->views->len; i++)
        json_array_append_new(names, json_string(((const view *)cam->views->pdata[i])->name));
    return names;
}

json_t *camera_save_frame(struct store *store, const char *name, const camera *cam,
                          const frame_result *result, GError **error)
{
    const frame_record *record = result->record;
    if (!record)
        return store_list_open_alerts(store, name, error);

    json_auto_t *health = health_to_json(&cam->health), *record_json = frame_record_to_json(record);
    json_auto_t *view_json = view_to_json(result->view), *view_names = list_view_names(cam);
    json_auto_t *view_summary = result->view->is_stable ? view_to_public_json(result->view) : NULL;
    g_autoptr(GArray) alerts = create_alert_updates(cam, result->alert_changes);
    struct frame_update frame = {.time = record->time,
                                 .number = record->number,
                                 .record = record_json,
                                 .file = result->file,
                                 .keeps_file = record->is_evidence_candidate,
                                 .first_retained_file = find_first_retained_file(cam, record),
                                 .first_retained_record = record->number - HISTORY_MAX_FRAMES + 1,
                                 .view_name = result->view->name,
                                 .view = view_json,
                                 .view_summary = view_summary,
                                 .retained_view_names = view_names};
    struct camera_update update = {name, health, result->status_event, &frame, alerts};
    return store_update_camera(store, &update, error);
}

bool camera_close_alert(struct store *store, const char *name, camera *cam, gint64 id,
                        GError **error)
{
    g_autoptr(GArray) changes = tracker_close_alerts(cam->tracker, id, CLOSE_OPERATOR, time_now());
    g_autoptr(GArray) alerts = create_alert_updates(cam, changes);
    json_auto_t *health = health_to_json(&cam->health);
    struct camera_update update = {.name = name, .health = health, .alerts = alerts};
    json_auto_t *open_alerts = store_update_camera(store, &update, error);
    return open_alerts != NULL;
}

bool camera_delete(struct store *store, const char *name, camera *cam, GError **error)
{
    /* With no later frame, they close at their last observation. */
    g_autoptr(GArray) changes = tracker_close_alerts(cam->tracker, 0, CLOSE_CAMERA_DELETED, 0);
    g_autoptr(GArray) alerts = create_alert_updates(cam, changes);
    return store_delete_camera(store, name, alerts, error);
}
