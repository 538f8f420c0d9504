#include "cameras/camera.h"

#include <math.h>

enum { MAX_OBSERVATIONS_PER_FRAME = 20 };
static const float MIN_IGNORED_FRACTION = 0.5F;

/* In luma levels. The difference keeps dusk from alternating between `ok` and `night`. */
enum { NIGHT_START_BRIGHTNESS = 28, NIGHT_END_BRIGHTNESS = 36 };

/* What is known about a frame before the camera changes. */
struct analysis {
    const image *pixels;
    struct signature signature;
    bool is_dark;
    struct view_match match;
};

camera *camera_new(camera_config *config)
{
    camera *cam = g_new0(camera, 1);
    cam->config = camera_config_ref(config);
    cam->views = g_ptr_array_new_with_free_func((GDestroyNotify)view_free);
    cam->tracker = tracker_new();
    cam->recent_images = recent_images_new();
    return cam;
}

void camera_free(camera *cam)
{
    camera_config_unref(cam->config);
    health_clear(&cam->health);
    g_ptr_array_unref(cam->views);
    tracker_free(cam->tracker);
    g_clear_pointer(&cam->snapshot, g_bytes_unref);
    g_array_unref(cam->recent_images);
    g_free(cam);
}

void frame_result_free(frame_result *result)
{
    g_clear_pointer(&result->detection, detection_result_free);
    g_clear_pointer(&result->change, frame_change_free);
    g_clear_pointer(&result->file, g_bytes_unref);
    g_clear_pointer(&result->candidates, g_array_unref);
    g_clear_pointer(&result->alert_changes, g_array_unref);
    g_free(result);
}

frame_record *frame_result_create_record(const frame_result *result,
                                         struct score_thresholds thresholds)
{
    frame_record *record = g_memdup2(result->record, sizeof *record);
    record->observations = g_array_new(FALSE, FALSE, sizeof(struct observation));
    record->is_evidence_candidate = false;
    select_observations(record, result->candidates, thresholds, result->detection->image_score);
    return record;
}

static bool is_in_any_zone(const GArray *zones, float x, float y)
{
    for (guint i = 0; i < zones->len; i++) {
        struct box zone = g_array_index(zones, struct box, i);
        if (x >= zone.x_min && x <= zone.x_max && y >= zone.y_min && y <= zone.y_max)
            return true;
    }
    return false;
}

/* Samples a grid of points in the box, so that an area in several zones counts once. */
static bool is_ignored(const GArray *zones, struct box box)
{
    enum { GRID_SIZE = 16 };
    int covered_count = 0;
    for (int row = 0; row < GRID_SIZE; row++) {
        for (int column = 0; column < GRID_SIZE; column++) {
            float x = box.x_min + box_width(box) * ((float)column + 0.5F) / GRID_SIZE;
            float y = box.y_min + box_height(box) * ((float)row + 0.5F) / GRID_SIZE;
            covered_count += is_in_any_zone(zones, x, y);
        }
    }
    return (float)covered_count >= MIN_IGNORED_FRACTION * GRID_SIZE * GRID_SIZE;
}

/* Of the central half of a normalized box, as 0xRRGGBB. */
static guint32 measure_color(const image *pixels, struct box box)
{
    enum { GRID_SIZE = 8 };
    guint32 sums[3] = {0};
    for (int row = 0; row < GRID_SIZE; row++) {
        for (int column = 0; column < GRID_SIZE; column++) {
            float x = box.x_min + box_width(box) * (0.25F + ((float)column + 0.5F) / GRID_SIZE / 2);
            float y = box.y_min + box_height(box) * (0.25F + ((float)row + 0.5F) / GRID_SIZE / 2);
            gsize pixel_x = CLAMP((int)(x * (float)pixels->width), 0, pixels->width - 1);
            gsize pixel_y = CLAMP((int)(y * (float)pixels->height), 0, pixels->height - 1);
            for (int channel = 0; channel < 3; channel++)
                sums[channel] += pixels->pixels[3 * (pixel_y * pixels->width + pixel_x) + channel];
        }
    }
    guint32 color = 0;
    for (int channel = 0; channel < 3; channel++)
        color = color << 8 | sums[channel] / (GRID_SIZE * GRID_SIZE);
    return color;
}

/* `common` has the members that all of one model's observations in a frame share. */
static void add_candidates(GArray *candidates, struct observation common, char *const *classes,
                           const detection_result *result, const image *pixels,
                           const GArray *ignore_zones)
{
    guint limit = candidates->len + MAX_OBSERVATIONS_PER_FRAME;
    for (guint i = 0; i < result->detections->len && candidates->len < limit; i++) {
        const struct detection *detection = &g_array_index(result->detections, struct detection, i);
        struct box box = normalize_box(detection->box, result->width, result->height);
        if (is_ignored(ignore_zones, box))
            continue;
        struct observation observation = common;
        observation.label = g_intern_string(classes[detection->class]);
        observation.width = result->width;
        observation.height = result->height;
        observation.score = detection->score;
        observation.box = detection->box;
        observation.color = measure_color(pixels, box);
        g_array_append_val(candidates, observation);
    }
}

static int compare_scores(const void *left, const void *right)
{
    const struct observation *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

/* Both models' observations, best first. */
static GArray *create_candidates(const struct frame_detector *detector, const frame_result *result,
                                 const image *pixels, const GArray *ignore_zones, gint64 time)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct observation));
    struct observation common = {.time = time, .model = g_intern_string(detector->request.version)};
    add_candidates(candidates, common, detector->classes, result->detection, pixels, ignore_zones);
    if (result->change && result->change->detection) {
        common.model = g_intern_string(detector->camera_model.version);
        common.is_change = true;
        add_candidates(candidates, common, detector->camera_model.model->config->classes,
                       result->change->detection, pixels, ignore_zones);
    }
    g_array_sort(candidates, compare_scores);
    return candidates;
}

/* Normalized, and including those in ignore zones. */
static GArray *list_detected_boxes(const frame_result *result, struct score_thresholds thresholds)
{
    GArray *boxes = list_normalized_boxes(result->detection, thresholds.single_image);
    if (result->change && result->change->detection) {
        g_autoptr(GArray) changes =
            list_normalized_boxes(result->change->detection, thresholds.camera_model);
        g_array_append_vals(boxes, changes->data, changes->len);
    }
    return boxes;
}

static enum frame_condition classify_frame(const struct analysis *analysis, const GArray *boxes)
{
    const view *v = analysis->match.view;
    if (v && hash_grid_is_repeat(&v->hashes, &analysis->signature.hashes, boxes))
        return FRAME_REPEAT;
    if (analysis->is_dark)
        return FRAME_DARK;
    return analysis->signature.is_blank ? FRAME_BLANK : FRAME_USABLE;
}

/* A black image that repeats is night, not a stuck camera. */
static enum camera_status suggest_status(const struct analysis *analysis,
                                         const frame_record *record)
{
    if (analysis->is_dark)
        return CAMERA_NIGHT;
    if (analysis->signature.is_blank)
        return CAMERA_BLANK;
    return record->condition == FRAME_REPEAT ? CAMERA_FROZEN : CAMERA_OK;
}

int camera_count_stable_views(const camera *cam)
{
    int count = 0;
    for (guint i = 0; i < cam->views->len; i++)
        count += ((const view *)cam->views->pdata[i])->is_stable;
    return count;
}

static void replace_bytes(GBytes **target, GBytes *bytes)
{
    g_clear_pointer(target, g_bytes_unref);
    *target = g_bytes_ref(bytes);
}

static void keep_image(camera *cam, view *v, const frame_result *result)
{
    const frame_record *record = result->record;
    replace_bytes(&cam->snapshot, result->file);
    cam->snapshot_time = record->time;
    if (v->is_stable)
        replace_bytes(&v->snapshot, result->file);
    if (record->is_tracked && !record->is_evidence_candidate)
        recent_images_add(cam->recent_images,
                          (struct recent_image){record->scene, record->time,
                                                result->detection->width, result->detection->height,
                                                result->file});
}

/* Updates the view, the tracker and the health, and completes `result`. */
static void apply_frame(camera *cam, const struct frame *frame,
                        const struct frame_detector *detector, const struct analysis *analysis,
                        frame_result *result)
{
    const camera_config *config = cam->config;
    struct score_thresholds thresholds =
        frame_detector_get_thresholds(detector, config, config->sensitivity);
    g_autoptr(GArray) boxes = list_detected_boxes(result, thresholds);

    frame_record *record = frame_create_record(frame, config, cam->tracker->frames);
    record->number = ++cam->frame_count;
    record->fingerprint = analysis->signature.fingerprint;
    record->condition = classify_frame(analysis, boxes);
    view *v =
        views_add_frame(cam->views, &(struct view_update){analysis->match, frame->view,
                                                          &analysis->signature, record, boxes});
    parse_view_name(record->scene.view, v->name);
    record->scene.is_stable = v->is_stable;
    record->offset_x = v->offset_x;
    record->offset_y = v->offset_y;

    result->candidates =
        create_candidates(detector, result, analysis->pixels,
                          camera_config_get_ignore_zones(config, v->name), record->time);
    select_observations(record, result->candidates, thresholds, result->detection->image_score);
    /* In the dark, a tour's views look alike, so a frame without flames may be of another view. */
    bool is_view_known = frame->view || camera_count_stable_views(cam) <= 1;
    record->is_tracked =
        record->condition == FRAME_USABLE ||
        (record->condition == FRAME_DARK && (is_view_known || record->observations->len));

    result->record = record;
    result->view = v;
    result->alert_changes = tracker_add_frame(cam->tracker, config, record);
    cam->health.is_moving = history_shows_movement(cam->tracker->frames);
    result->status_event =
        health_record_frame(&cam->health, config,
                            (struct frame_health){suggest_status(analysis, record), record->time,
                                                  record->received_at, record->is_time_estimated});
    keep_image(cam, v, result);

    /* A moving camera starts a view with each frame, and none of those needs a background. */
    bool may_be_fixed = v->is_stable || v->frame_count > 1 || record->number == 1;
    bool has_new_content = record->condition == FRAME_USABLE || record->condition == FRAME_DARK;
    if (result->change && may_be_fixed && has_new_content)
        change_update_background(detector->camera_model.model, v, result->change, analysis->pixels,
                                 record->time);
}

static bool run_detectors(const struct frame_detector *detector, const struct analysis *analysis,
                          gint64 time, frame_result *result, GError **error)
{
    result->detection = detector->detect(detector, analysis->pixels, &analysis->match, error);
    const model *m = detector->camera_model.model;
    if (!result->detection || !m)
        return result->detection != NULL;
    result->change = change_detect(m, analysis->match.view, analysis->pixels, time,
                                   detector->min_change_score, error);
    return result->change != NULL;
}

frame_result *camera_process_frame(camera *cam, const struct frame *frame,
                                   const struct frame_detector *detector, GError **error)
{
    if (!frame_check_time(frame, error))
        return NULL;
    g_autoptr(image) decoded =
        frame->pixels ? NULL : detector->decode(detector, frame->file, error);
    struct analysis analysis = {.pixels = frame->pixels ? frame->pixels : decoded};
    if (!analysis.pixels)
        return NULL;

    signature_compute(&analysis.signature, analysis.pixels);
    bool is_night = cam->health.status == CAMERA_NIGHT;
    analysis.is_dark =
        analysis.signature.brightness < (is_night ? NIGHT_END_BRIGHTNESS : NIGHT_START_BRIGHTNESS);
    analysis.match = views_match_frame(cam->views, frame->view, &analysis.signature,
                                       analysis.is_dark || analysis.signature.is_blank);

    g_autoptr(frame_result) result = g_new0(frame_result, 1);
    if (!run_detectors(detector, &analysis, frame->time, result, error))
        return NULL;
    if (frame_is_duplicate(frame, analysis.signature.fingerprint, cam->tracker->frames))
        return g_steal_pointer(&result);
    result->file = frame->file ? g_bytes_ref(frame->file) : image_encode_jpeg(frame->pixels, error);
    if (!result->file)
        return NULL;
    apply_frame(cam, frame, detector, &analysis, result);
    return g_steal_pointer(&result);
}
