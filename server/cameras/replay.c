#include "cameras/replay.h"

#include "base/times.h"

#include <math.h>

enum method { METHOD_ALERTS, METHOD_SINGLE_FRAMES, METHOD_COUNT };
static const char *const method_names[METHOD_COUNT] = {"alerts", "single_frames"};

struct score {
    bool is_found;
    double delay_frames, delay_minutes; /* from the first labelled smoke */
    int false_alert_count, before_smoke_count;
};

/* The curve has the sensitivities 0, 0.1, ..., 1. Its fires count within this many frames. */
enum { CURVE_POINT_COUNT = 11, EARLY_FRAME_COUNT = 15 };

/* What the same frames give at another sensitivity. */
struct curve_point {
    tracker *tracker;
    struct score score;
};

struct replay {
    camera *camera;
    struct frame_detector detector;
    GPtrArray *alerts; /* of struct alert: all that opened, in their latest state */
    int frame_count, unusable_count;
    int first_smoke_number; /* 1-based; 0 until a frame has labelled smoke */
    gint64 first_time, last_time, first_smoke_time;
    struct score scores[METHOD_COUNT];
    struct curve_point curve[CURVE_POINT_COUNT];
};

static double get_point_sensitivity(int point)
{
    return (double)point / (CURVE_POINT_COUNT - 1);
}

replay *replay_new(camera_config *config, struct frame_detector detector)
{
    replay *r = g_new0(replay, 1);
    r->camera = camera_new(config);
    r->detector = detector;
    r->alerts = g_ptr_array_new_with_free_func(g_free);
    for (int point = 0; point < CURVE_POINT_COUNT; point++)
        r->curve[point].tracker = tracker_new();
    return r;
}

void replay_free(replay *r)
{
    camera_free(r->camera);
    g_ptr_array_unref(r->alerts);
    for (int point = 0; point < CURVE_POINT_COUNT; point++)
        tracker_free(r->curve[point].tracker);
    g_free(r);
}

static bool overlaps_ground_truth(struct box box, const GArray *ground_truth)
{
    for (guint i = 0; i < ground_truth->len; i++)
        if (boxes_overlap(box, g_array_index(ground_truth, struct box, i)))
            return true;
    return false;
}

static void count_alert(const replay *r, struct score *score, bool is_true)
{
    if (is_true && !score->is_found) {
        score->is_found = true;
        score->delay_frames = r->frame_count - r->first_smoke_number;
        score->delay_minutes = (double)(r->last_time - r->first_smoke_time) / MILLISECONDS / 60;
    }
    score->false_alert_count += !is_true;
    score->before_smoke_count += !r->first_smoke_number;
}

/* An alert that opened falsely gets no credit later. */
static void score_alerts(const replay *r, struct score *score, const GArray *changes,
                         const GArray *ground_truth)
{
    for (guint i = 0; i < changes->len; i++) {
        const struct alert_change *change = &g_array_index(changes, struct alert_change, i);
        const struct alert *alert = change->alert;
        struct box box = normalize_box(alert->box, alert->width, alert->height);
        if (change->kind == ALERT_OPENED)
            count_alert(r, score, overlaps_ground_truth(box, ground_truth));
    }
}

static void score_single_frame(const replay *r, struct score *score, const frame_record *record,
                               const GArray *ground_truth)
{
    guint true_count = 0;
    for (guint i = 0; i < record->observations->len; i++) {
        const struct observation *observation =
            &g_array_index(record->observations, struct observation, i);
        true_count +=
            overlaps_ground_truth(observation_get_normalized_box(observation), ground_truth);
    }
    if (true_count)
        count_alert(r, score, true);
    if (true_count < record->observations->len)
        count_alert(r, score, false);
}

/* The tracker evicts old alerts, so the report has its own copies, indexed by id. */
static void copy_alerts(replay *r, const GArray *changes)
{
    for (guint i = 0; i < changes->len; i++) {
        struct alert *alert = g_array_index(changes, struct alert_change, i).alert;
        if (!alert->id) {
            g_ptr_array_add(r->alerts, g_new(struct alert, 1));
            alert->id = r->alerts->len;
        }
        *(struct alert *)r->alerts->pdata[alert->id - 1] = *alert;
    }
}

static void score_curve(replay *r, const frame_result *result, const GArray *ground_truth)
{
    const camera_config *config = r->camera->config;
    for (int point = 0; point < CURVE_POINT_COUNT; point++) {
        frame_record *record = frame_result_create_record(
            result,
            frame_detector_get_thresholds(&r->detector, config, get_point_sensitivity(point)));
        g_autoptr(GArray) changes = tracker_add_frame(r->curve[point].tracker, config, record);
        score_alerts(r, &r->curve[point].score, changes, ground_truth);
    }
}

bool replay_add_frame(replay *r, GBytes *file, gint64 time, const GArray *ground_truth,
                      GError **error)
{
    struct frame frame = {.file = file, .time = time, .received_at = time};
    g_autoptr(frame_result) result = camera_process_frame(r->camera, &frame, &r->detector, error);
    if (!result)
        return false;
    if (!r->frame_count++)
        r->first_time = time;
    r->last_time = time;
    if (ground_truth->len && !r->first_smoke_number) {
        r->first_smoke_number = r->frame_count;
        r->first_smoke_time = time;
    }
    if (!result->record)
        return true;
    r->unusable_count += result->record->condition != FRAME_USABLE;
    copy_alerts(r, result->alert_changes);
    score_alerts(r, &r->scores[METHOD_ALERTS], result->alert_changes, ground_truth);
    score_single_frame(r, &r->scores[METHOD_SINGLE_FRAMES], result->record, ground_truth);
    score_curve(r, result, ground_truth);
    return true;
}

static double round_to_hundredths(double value)
{
    return round(value * 100) / 100;
}

/* Null unless the value is finite. */
static json_t *serialize_rounded(double value)
{
    return json_float((float)round_to_hundredths(value));
}

static double get_hours(const replay *r)
{
    return round_to_hundredths((double)(r->last_time - r->first_time) / MILLISECONDS / 3600);
}

static json_t *serialize_score(const struct score *score)
{
    return json_pack(
        "{s:b, s:o, s:o, s:i, s:i}", "found", score->is_found, "frames_to_alert",
        score->is_found ? json_integer((json_int_t)score->delay_frames) : json_null(),
        "minutes_to_alert", score->is_found ? serialize_rounded(score->delay_minutes) : json_null(),
        "false_alerts", score->false_alert_count, "before_smoke", score->before_smoke_count);
}

json_t *replay_create_report(const replay *r)
{
    json_t *report = json_pack(
        "{s:i, s:o, s:o}", "frames", r->frame_count, "hours", serialize_rounded(get_hours(r)),
        "first_smoke", r->first_smoke_number ? json_time(r->first_smoke_time) : json_null());
    for (enum method method = 0; method < METHOD_COUNT; method++)
        json_object_set_new(report, method_names[method], serialize_score(&r->scores[method]));
    json_object_set_new(report, "views", json_integer(camera_count_stable_views(r->camera)));
    json_object_set_new(report, "unusable_frames", json_integer(r->unusable_count));
    json_t *alerts = json_array();
    for (guint i = 0; i < r->alerts->len; i++)
        json_array_append_new(alerts, alert_to_public_json(r->alerts->pdata[i]));
    json_object_set_new(report, "raised", alerts);
    return report;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts `values`. NAN if there are none. */
static double compute_median(GArray *values)
{
    g_array_sort(values, compare_doubles);
    const double *sorted = (const double *)values->data;
    return values->len ? (sorted[(values->len - 1) / 2] + sorted[values->len / 2]) / 2 : NAN;
}

/* `scores` has one struct score for each replay. The medians are over the fires that were found. */
static json_t *summarize_scores(const GArray *scores, double hours)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) minutes = g_array_new(FALSE, FALSE, sizeof(double));
    int early_count = 0, false_alert_count = 0, before_smoke_count = 0;
    for (guint i = 0; i < scores->len; i++) {
        const struct score *score = &g_array_index(scores, struct score, i);
        false_alert_count += score->false_alert_count;
        before_smoke_count += score->before_smoke_count;
        if (!score->is_found)
            continue;
        early_count += score->delay_frames < EARLY_FRAME_COUNT;
        g_array_append_vals(frames, &score->delay_frames, 1);
        g_array_append_vals(minutes, &score->delay_minutes, 1);
    }
    return json_pack("{s:i, s:i, s:o, s:o, s:i, s:i, s:o}", "fires_found", (int)frames->len,
                     "fires_found_within_15_frames", early_count, "median_frames_to_alert",
                     serialize_rounded(compute_median(frames)), "median_minutes_to_alert",
                     serialize_rounded(compute_median(minutes)), "false_alerts", false_alert_count,
                     "before_smoke", before_smoke_count, "false_alerts_per_camera_day",
                     serialize_rounded(24 * false_alert_count / hours));
}

static json_t *summarize_method(const GPtrArray *replays, enum method method, double hours)
{
    g_autoptr(GArray) scores = g_array_new(FALSE, FALSE, sizeof(struct score));
    for (guint i = 0; i < replays->len; i++)
        g_array_append_vals(scores, &((const replay *)replays->pdata[i])->scores[method], 1);
    return summarize_scores(scores, hours);
}

static json_t *summarize_curve(const GPtrArray *replays, double hours)
{
    double max_sensitivity = ((const replay *)replays->pdata[0])->detector.max_sensitivity;
    json_t *curve = json_array();
    for (int point = 0; point < CURVE_POINT_COUNT; point++) {
        if (get_point_sensitivity(point) > max_sensitivity)
            break;
        g_autoptr(GArray) scores = g_array_new(FALSE, FALSE, sizeof(struct score));
        for (guint i = 0; i < replays->len; i++)
            g_array_append_vals(scores, &((const replay *)replays->pdata[i])->curve[point].score,
                                1);
        json_t *summary =
            json_pack("{s:o}", "sensitivity", serialize_rounded(get_point_sensitivity(point)));
        json_object_update_new(summary, summarize_scores(scores, hours));
        json_array_append_new(curve, summary);
    }
    return curve;
}

json_t *replay_create_summary(const GPtrArray *replays)
{
    double hours = 0;
    int fire_count = 0;
    for (guint i = 0; i < replays->len; i++) {
        const replay *r = replays->pdata[i];
        hours += get_hours(r);
        fire_count += r->first_smoke_number > 0;
    }
    json_t *summary = json_pack("{s:i, s:o, s:i}", "cameras", (int)replays->len, "hours",
                                serialize_rounded(hours), "fires", fire_count);
    for (enum method method = 0; method < METHOD_COUNT; method++)
        json_object_set_new(summary, method_names[method],
                            summarize_method(replays, method, hours));
    json_object_set_new(summary, "curve", summarize_curve(replays, hours));
    return summary;
}
