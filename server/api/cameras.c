/* The routes of cameras and their frames. */
#include "store/cameras.h"

#include "api/resources.h"
#include "base/times.h"
#include "cameras/sources/poller.h"
#include "cameras/sources/source.h"
#include "store/clear_frames.h"

static camera_monitor *get_monitor(const request *r)
{
    return api_get_context(r)->cameras;
}

static bool put_camera(request *r, GError **error)
{
    bool is_new = false;
    json_t *saved = monitor_put_camera(get_monitor(r), get_string_parameter(r, "name"),
                                       request_get_json(r), &is_new, error);
    poller_notify_change(get_string_parameter(r, "name"));
    return reply_json(r, is_new ? 201 : 200, saved);
}

static bool patch_camera(request *r, GError **error)
{
    json_t *saved = monitor_patch_camera(get_monitor(r), get_string_parameter(r, "name"),
                                         request_get_json(r), error);
    poller_notify_change(get_string_parameter(r, "name"));
    return reply_json(r, 200, saved);
}

static bool get_camera(request *r, GError **error)
{
    return reply_json(r, 200,
                      store_get_camera(get_store(r), get_string_parameter(r, "name"), error));
}

static bool list_cameras(request *r, GError **error)
{
    return reply_page(r, store_list_cameras(get_store(r), get_page(r), error));
}

static bool delete_camera(request *r, GError **error)
{
    bool deleted = monitor_delete_camera(get_monitor(r), get_string_parameter(r, "name"), error);
    poller_notify_change(get_string_parameter(r, "name"));
    return deleted;
}

/* The predict token must not be able to replace what a polled camera sees. */
static bool check_push_allowed(const request *r, GError **error)
{
    if (request_get_role(r) == ROLE_ADMIN)
        return true;
    const char *name = get_string_parameter(r, "name");
    json_auto_t *stored = store_get_camera(get_store(r), name, error);
    if (!stored)
        return false;
    return !json_get_string(json_object_get(stored, "settings"), "url") ||
           fail(error, ERROR_PERMISSION_DENIED,
                "camera '%s' has a 'url', so this token may not push frames to it", name);
}

static bool test_camera(request *r, GError **error)
{
    g_autoptr(camera_config) saved =
        monitor_get_config(get_monitor(r), get_string_parameter(r, "name"), NULL);
    g_autoptr(camera_config) config =
        saved ? camera_config_apply_patch(saved, request_get_json(r), error)
              : camera_config_parse(request_get_json(r), error);
    return config && reply_bytes(r, "image/jpeg", source_capture_preview(config, error));
}

static bool push_frame(request *r, GError **error)
{
    if (!check_push_allowed(r, error))
        return false;
    struct frame frame = {.view = get_string_parameter(r, "view")};
    if (get_string_parameter(r, "time") &&
        !time_parse(get_string_parameter(r, "time"), &frame.time, error))
        return false;
    g_autoptr(GBytes) file = frame.file = read_request_image(r, error);
    struct timing timing;
    json_t *detection = file ? monitor_submit_frame(get_monitor(r), get_string_parameter(r, "name"),
                                                    frame, &timing, error)
                             : NULL;
    if (!reply_json(r, 200, detection))
        return false;
    reply_timing(r, timing, "total");
    return true;
}

static bool get_snapshot(request *r, GError **error)
{
    gint64 time = 0;
    GBytes *file = monitor_get_snapshot(get_monitor(r), get_string_parameter(r, "name"),
                                        get_string_parameter(r, "view"), &time, error);
    if (!file || !reply_bytes(r, image_media_type(file), file))
        return false;
    g_autoptr(GDateTime) captured = g_date_time_new_from_unix_utc(time / MILLISECONDS);
    g_autofree char *date = g_date_time_format(captured, "%a, %d %b %Y %H:%M:%S GMT");
    reply_header(r, "Last-Modified", "%s", date);
    reply_header(r, "Cache-Control", "no-store");
    return true;
}

static bool list_clear_frames(request *r, GError **error)
{
    return reply_json(
        r, 200, store_list_clear_frames(get_store(r), get_string_parameter(r, "name"), error));
}

const struct route camera_routes[] = {
    {"listClearFrames", list_clear_frames, .body = BODY_NONE},
    {"putCamera", put_camera, .body = BODY_JSON},
    {"changeCamera", patch_camera, .body = BODY_JSON},
    {"getCamera", get_camera, .body = BODY_NONE, .access = ACCESS_OPERATOR},
    {"listCameras", list_cameras, .body = BODY_NONE, .access = ACCESS_OPERATOR},
    {"deleteCamera", delete_camera, .body = BODY_NONE},
    {"pushFrame", push_frame, .body = BODY_IMAGE, ACCESS_PREDICT, .is_camera_frame = true},
    {"testCamera", test_camera, .body = BODY_JSON},
    {"getSnapshot", get_snapshot, .body = BODY_NONE, ACCESS_OPERATOR},
    {0},
};
