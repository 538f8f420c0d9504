#include "worker/frame_run.h"

#include "cameras/camera.h"

static const double MILLISECONDS_PER_HOUR = 3600e3;

static void clear_run_frame(void *pointer)
{
    g_free(((struct run_frame *)pointer)->hash);
}

frame_run *frame_run_new(camera_config *config, const char *view_name)
{
    frame_run *run = g_new(frame_run, 1);
    *run = (frame_run){camera_config_ref(config), g_strdup(view_name),
                       g_array_new(FALSE, FALSE, sizeof(struct run_frame))};
    g_array_set_clear_func(run->frames, clear_run_frame);
    return run;
}

void frame_run_add_frame(frame_run *run, gint64 time, const char *hash)
{
    struct run_frame frame = {time, g_strdup(hash)};
    g_array_append_val(run->frames, frame);
}

void frame_run_free(frame_run *run)
{
    camera_config_unref(run->config);
    g_free(run->view_name);
    g_array_unref(run->frames);
    g_free(run);
}

typedef struct run_scan {
    camera *camera;
    struct frame_detector detector;
    tracker *trackers[HIGHEST_THRESHOLD_PERCENT + 1]; /* indexed like `score.alert_counts` */
    background *history; /* a copy of the view's, after the previous frame; or NULL */
    GArray *frames;      /* of struct scanned_frame */
    struct run_score score;
} run_scan;

static void clear_run_scan(run_scan *scan)
{
    camera_free(scan->camera);
    for (int percent = LOWEST_THRESHOLD_PERCENT; percent <= HIGHEST_THRESHOLD_PERCENT; percent++)
        tracker_free(scan->trackers[percent]);
    g_clear_pointer(&scan->history, background_free);
    g_array_unref(scan->frames);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run_scan, clear_run_scan)

static void clear_scanned_frame(void *pointer)
{
    struct scanned_frame *frame = pointer;
    image_free(frame->pixels);
    g_clear_pointer(&frame->history, background_free);
    g_clear_pointer(&frame->detections, g_array_unref);
}

/* Replaces the single-image detector, whose alerts the camera model's threshold does not affect. */
static detection_result *detect_nothing(G_GNUC_UNUSED const struct frame_detector *detector,
                                        const image *pixels,
                                        G_GNUC_UNUSED const struct view_match *match,
                                        G_GNUC_UNUSED GError **error)
{
    detection_result *result = g_new(detection_result, 1);
    *result = (detection_result){.width = pixels->full_width,
                                 .height = pixels->full_height,
                                 .detections = g_array_new(FALSE, FALSE, sizeof(struct detection))};
    return result;
}

static struct score_thresholds get_thresholds(int percent)
{
    float min_score = (float)percent / 100;
    return (struct score_thresholds){.camera_model = SUPPORTING_SCORE_FRACTION * min_score,
                                     .camera_model_peak = min_score};
}

static void count_alerts(run_scan *scan, const frame_result *result)
{
    for (int percent = LOWEST_THRESHOLD_PERCENT; percent <= HIGHEST_THRESHOLD_PERCENT; percent++) {
        g_autoptr(GArray) changes =
            tracker_add_frame(scan->trackers[percent], scan->camera->config,
                              frame_result_create_record(result, get_thresholds(percent)));
        for (guint i = 0; i < changes->len; i++)
            scan->score.alert_counts[percent] +=
                g_array_index(changes, struct alert_change, i).kind == ALERT_OPENED;
    }
}

/* `candidates` is an array of struct observation. The boxes are in the pixels of `scaled`. */
static GArray *list_detections(const GArray *candidates, const image *scaled)
{
    GArray *detections = g_array_new(FALSE, FALSE, sizeof(struct detection));
    for (guint i = 0; i < candidates->len; i++) {
        const struct observation *candidate = &g_array_index(candidates, struct observation, i);
        struct detection detection = {.box = box_scale(observation_get_normalized_box(candidate),
                                                       (float)scaled->width, (float)scaled->height),
                                      .score = candidate->score};
        g_array_append_val(detections, detection);
    }
    return detections;
}

static void append_frame(run_scan *scan, const frame_result *result, const image *pixels)
{
    const frame_change *change = result->change;
    struct scanned_frame frame = {.time = result->record->time,
                                  .pixels = image_resize(pixels, (int)change->letterbox_rect.x_max,
                                                         (int)change->letterbox_rect.y_max)};
    if (change->difference) {
        frame.history = g_steal_pointer(&scan->history);
        frame.alignment = change->difference->alignment;
    }
    if (change->detection) {
        frame.detections = list_detections(result->candidates, frame.pixels);
        /* The background is ready, so an earlier frame exists. */
        gint64 previous_time =
            g_array_index(scan->frames, struct scanned_frame, scan->frames->len - 1).time;
        scan->score.hours += (double)(frame.time - previous_time) / MILLISECONDS_PER_HOUR;
    }
    g_array_append_val(scan->frames, frame);
    g_clear_pointer(&scan->history, background_free);
    if (result->view->background)
        scan->history = background_copy(result->view->background);
}

static bool scan_frame(run_scan *scan, struct frame frame, GError **error)
{
    g_autoptr(image) pixels = scan->detector.decode(&scan->detector, frame.file, error);
    frame.pixels = pixels;
    g_autoptr(frame_result) result =
        pixels ? camera_process_frame(scan->camera, &frame, &scan->detector, error) : NULL;
    if (result && result->record) {
        count_alerts(scan, result);
        append_frame(scan, result, pixels);
    }
    return result != NULL;
}

GArray *frame_run_scan(const frame_run *run, const model_pair *models, struct file_reader files,
                       struct run_score *score, GError **error)
{
    g_auto(run_scan)
        scan = {.camera = camera_new(run->config),
                .detector = frame_detector_create(models, run->config, DEFAULT_SENSITIVITY),
                .frames = g_array_new(FALSE, FALSE, sizeof(struct scanned_frame))};
    scan.detector.detect = detect_nothing;
    scan.detector.min_change_score = get_thresholds(LOWEST_THRESHOLD_PERCENT).camera_model;
    g_array_set_clear_func(scan.frames, clear_scanned_frame);
    for (int percent = LOWEST_THRESHOLD_PERCENT; percent <= HIGHEST_THRESHOLD_PERCENT; percent++)
        scan.trackers[percent] = tracker_new();

    for (guint i = 0; i < run->frames->len; i++) {
        const struct run_frame *source = &g_array_index(run->frames, struct run_frame, i);
        g_autoptr(GBytes) file = files.read(files.context, source->hash, error);
        struct frame frame = {.file = file,
                              .view = run->view_name,
                              .time = source->time,
                              .received_at = source->time};
        if (!file || !scan_frame(&scan, frame, error))
            return NULL;
    }
    *score = scan.score;
    return g_array_ref(scan.frames);
}
