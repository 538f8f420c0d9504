#include "cameras/tracker.h"

#include "base/times.h"
#include "cameras/confirmation.h"

#include <math.h>

/* After the first few, an observation is evidence only if its count is a square. */
enum { DENSE_EVIDENCE_COUNT = 8, LAST_EVIDENCE_COUNT = 20 * 20 };

enum {
    /* While the camera sends other frames, a view may be absent for this many quiet periods. */
    ABSENCE_QUIET_PERIODS = 4,
    /* An alert in a view that the camera has not returned to closes after this long. */
    ABANDONED_VIEW_MS = 6 * 3600 * MILLISECONDS,
};

/* The limits within which an observation still looks like a dismissed alert. */
static const float MIN_DISMISSED_IOU = 0.5F, MAX_DISMISSED_SCORE_GAIN = 0.2F;
enum { MAX_DISMISSED_COLOR_DIFFERENCE = 40 };

/* The state of one call of tracker_add_frame(). */
struct step {
    tracker *tracker;
    const camera_config *config;
    frame_record *record;
    gint64 reset_number;     /* of the first frame since the clock was set back; or 0 */
    GPtrArray *scene_frames; /* the tracked frames of the record's scene, since then */
    gint64 quiet_ms; /* without an observation, after which a usable frame closes an alert */
    gint64 gap_ms;   /* without a frame */
    GArray *changes;
};

tracker *tracker_new(void)
{
    tracker *t = g_new(tracker, 1);
    t->frames = history_new();
    t->alerts = g_ptr_array_new_with_free_func(g_free);
    return t;
}

void tracker_free(tracker *t)
{
    g_ptr_array_unref(t->frames);
    g_ptr_array_unref(t->alerts);
    g_free(t);
}

static const struct observation *get_observation(const frame_record *record, guint index)
{
    return &g_array_index(record->observations, struct observation, index);
}

static struct box normalize_alert_box(const struct alert *alert, struct box box)
{
    return normalize_box(box, alert->width, alert->height);
}

static struct box denormalize_alert_box(const struct alert *alert, struct box normalized)
{
    struct box box = box_scale(normalized, (float)alert->width, (float)alert->height);
    return (struct box){roundf(box.x_min), roundf(box.y_min), roundf(box.x_max), roundf(box.y_max)};
}

static bool colors_are_similar(guint32 a, guint32 b)
{
    for (int shift = 0; shift < 24; shift += 8)
        if (abs((int)(a >> shift & 0xFF) - (int)(b >> shift & 0xFF)) >
            MAX_DISMISSED_COLOR_DIFFERENCE)
            return false;
    return true;
}

static bool resembles_alert(const struct observation *observation, const struct alert *alert)
{
    float iou = compute_padded_iou(observation_get_normalized_box(observation),
                                   normalize_alert_box(alert, alert->box));
    return iou >= MIN_DISMISSED_IOU && g_str_equal(observation->label, alert->label) &&
           observation->score <= alert->score + MAX_DISMISSED_SCORE_GAIN &&
           colors_are_similar(observation->color, alert->color);
}

static bool covers_time(const struct step *step, const struct alert *alert, gint64 time)
{
    if (time < alert->first_seen - step->quiet_ms)
        return false;
    if (alert->is_open)
        return true;
    return time <= alert->last_seen && alert->last_number >= step->reset_number;
}

/* For an observation in the record's scene. */
static bool matches_alert(const struct step *step, const struct observation *observation,
                          const struct alert *alert)
{
    if (!covers_time(step, alert, observation->time) ||
        !scene_equal(&alert->scene, &step->record->scene))
        return false;
    if (alert->is_dismissed && observation->time > alert->box_time)
        return resembles_alert(observation, alert);
    /* To a moving camera, a fire is anywhere in the frame. */
    if (alert->is_moving && !alert->scene.is_stable)
        return true;
    /* An observation from before the alert's latest may be anywhere in its extent. */
    struct box box = observation_get_normalized_box(observation);
    struct box expected = observation->time < alert->last_seen ? alert->extent : alert->box;
    return boxes_overlap(box, normalize_alert_box(alert, expected)) ||
           boxes_overlap(box, normalize_alert_box(alert, alert->first_box));
}

static bool is_unmatched(const void *context, const struct observation *observation)
{
    const struct step *step = context;
    for (guint i = 0; i < step->tracker->alerts->len; i++)
        if (matches_alert(step, observation, step->tracker->alerts->pdata[i]))
            return false;
    return true;
}

static bool matches_other_alert(const struct step *step, const struct observation *observation,
                                const struct alert *alert)
{
    for (guint i = 0; i < step->tracker->alerts->len; i++) {
        const struct alert *other = step->tracker->alerts->pdata[i];
        if (other != alert && !other->is_dismissed && matches_alert(step, observation, other))
            return true;
    }
    return false;
}

/* To the first box, since a plume drifts from its source. */
static double compute_bearing(const struct step *step, const struct alert *alert,
                              struct box first_box)
{
    if (alert->is_moving)
        return NAN;
    bool is_touring = history_shows_tour(step->tracker->frames, &alert->scene);
    return camera_config_compute_bearing(step->config, alert->scene.view, is_touring,
                                         (first_box.x_min + first_box.x_max) / 2);
}

/* A box that `is_shared` between alerts does not locate any of them, so it moves none. */
static void update_geometry(const struct step *step, struct alert *alert,
                            const struct observation *observation, bool is_shared)
{
    struct box box = observation_get_normalized_box(observation);
    struct box extent = normalize_alert_box(alert, alert->extent);
    struct box first_box = normalize_alert_box(alert, alert->first_box);
    if (!is_shared) {
        extent = box_union(extent, box);
        if (observation->time < alert->first_seen)
            first_box = box;
        if (observation->time >= alert->last_seen) {
            alert->box = observation->box;
            alert->width = observation->width;
            alert->height = observation->height;
            alert->color = observation->color;
            alert->box_time = observation->time;
        }
    }
    alert->first_box = denormalize_alert_box(alert, first_box);
    alert->extent = denormalize_alert_box(alert, extent);
    alert->bearing = compute_bearing(step, alert, first_box);
}

/* A dismissed alert keeps the appearance that was judged, so that it cannot grow into a fire. */
static void extend_alert(const struct step *step, struct alert *alert,
                         const struct observation *observation, bool is_shared)
{
    alert->scene = step->record->scene;
    if (!alert->is_dismissed) {
        update_geometry(step, alert, observation, is_shared);
        if (observation->score > alert->score) {
            alert->score = observation->score;
            alert->label = observation->label;
        }
    }
    alert->first_seen = MIN(alert->first_seen, observation->time);
    alert->last_seen = MAX(alert->last_seen, observation->time);
    alert->last_number = step->record->number;
    alert->last_received_at = step->record->received_at;
    alert->observation_count++;
}

static void clear_change(void *change)
{
    g_array_unref(((struct alert_change *)change)->evidence);
}

static GArray *create_changes(void)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct alert_change));
    g_array_set_clear_func(changes, clear_change);
    return changes;
}

/* Returns the change's evidence, which is empty. */
static GArray *add_change(GArray *changes, struct alert *alert, enum alert_change_kind kind)
{
    struct alert_change change = {alert, kind,
                                  g_array_new(FALSE, FALSE, sizeof(struct observation))};
    g_array_append_val(changes, change);
    return change.evidence;
}

/* `confirming` is an array of struct observation, by capture time. */
static void open_alert(struct step *step, const GArray *confirming, const char *model,
                       bool is_moving)
{
    const struct observation *first = &g_array_index(confirming, struct observation, 0);
    struct alert *alert = g_new(struct alert, 1);
    *alert = (struct alert){.is_open = true,
                            .is_moving = is_moving,
                            .opened_at = step->record->time,
                            .first_seen = first->time,
                            .last_seen = first->time,
                            .model = model,
                            .label = first->label,
                            .score = first->score,
                            .box = first->box,
                            .first_box = first->box,
                            .extent = first->box,
                            .width = first->width,
                            .height = first->height,
                            .latitude = step->config->latitude,
                            .longitude = step->config->longitude};
    for (guint i = 0; i < confirming->len; i++)
        extend_alert(step, alert, &g_array_index(confirming, struct observation, i), false);
    g_ptr_array_add(step->tracker->alerts, alert);

    /* A video confirms with many observations: the first few and the last are enough. */
    GArray *evidence = add_change(step->changes, alert, ALERT_OPENED);
    g_array_append_vals(evidence, first, MIN(confirming->len, DENSE_EVIDENCE_COUNT) - 1);
    g_array_append_vals(evidence, first + confirming->len - 1, 1);
}

static void close_alert(GArray *changes, struct alert *alert, enum close_reason reason, gint64 time)
{
    alert->is_open = false;
    alert->close_reason = reason;
    alert->closed_at = MAX(time, alert->last_seen);
    add_change(changes, alert, ALERT_CLOSED);
}

static bool is_evidence(gint64 observation_count)
{
    return observation_count <= DENSE_EVIDENCE_COUNT ||
           (observation_count <= LAST_EVIDENCE_COUNT &&
            fmod(sqrt((double)observation_count), 1) == 0);
}

/* With the frame's best matching observation. Returns whether there is one. */
static bool try_extend_alert(struct step *step, struct alert *alert)
{
    frame_record *record = step->record;
    for (guint i = 0; i < record->observations->len; i++) {
        const struct observation *observation = get_observation(record, i);
        if (!matches_alert(step, observation, alert))
            continue;
        extend_alert(step, alert, observation, matches_other_alert(step, observation, alert));
        GArray *evidence = add_change(step->changes, alert, ALERT_UPDATED);
        if (is_evidence(alert->observation_count) && !alert->is_dismissed) {
            g_array_append_vals(evidence, observation, 1);
            record->is_evidence_candidate = true;
        }
        return true;
    }
    return false;
}

/* Whether smoke in this frame would be a new fire, even at the alert's position. */
static bool has_expired(const struct step *step, const struct alert *alert)
{
    gint64 time = step->record->time, unseen_ms = time - alert->last_seen;
    if (unseen_ms <= step->gap_ms)
        return false;
    return unseen_ms > ABSENCE_QUIET_PERIODS * step->quiet_ms ||
           history_get_longest_gap(step->tracker->frames, alert->last_seen, time, false) >
               step->gap_ms ||
           history_get_longest_gap(step->scene_frames, alert->last_seen, time, true) <=
               step->gap_ms;
}

/*
 * After the clock is set back, capture times may never pass the alert's again. The quiet period is
 * then measured from the reset, or by the server's clock.
 */
static bool is_stranded(const struct step *step, const struct alert *alert)
{
    const frame_record *record = step->record;
    if (record->time >= alert->last_seen)
        return false;
    if (alert->last_number < step->reset_number) {
        const frame_record *first = step->scene_frames->pdata[0];
        if (record->time - first->time >= step->quiet_ms)
            return true;
    }
    return alert->last_received_at && record->received_at - alert->last_received_at > step->gap_ms;
}

static void close_unseen_alert(struct step *step, struct alert *alert)
{
    gint64 time = step->record->time;
    gint64 longest_gap = history_get_longest_gap(step->scene_frames, alert->last_seen, time, true);
    close_alert(step->changes, alert, longest_gap > step->gap_ms ? CLOSE_GAP : CLOSE_QUIET, time);
}

static void update_open_alert(struct step *step, struct alert *alert)
{
    const frame_record *record = step->record;
    bool is_usable = record->condition == FRAME_USABLE;
    gint64 unseen_ms = record->time - alert->last_seen;
    if (!scene_equal(&alert->scene, &record->scene)) {
        if (is_usable && unseen_ms > MAX(ABANDONED_VIEW_MS, ABSENCE_QUIET_PERIODS * step->quiet_ms))
            close_alert(step->changes, alert, CLOSE_GAP, record->time);
        return;
    }
    if ((is_usable || record->observations->len) && has_expired(step, alert)) {
        close_unseen_alert(step, alert);
        return;
    }
    if (try_extend_alert(step, alert) || !is_usable)
        return;
    if (unseen_ms >= step->quiet_ms)
        close_unseen_alert(step, alert);
    else if (is_stranded(step, alert))
        close_alert(step->changes, alert, CLOSE_GAP, record->time);
}

static void open_confirmed_alerts(struct step *step)
{
    frame_record *record = step->record;
    guint frame_index = 0;
    g_ptr_array_find(step->scene_frames, record, &frame_index);
    struct confirmation confirmation = {step->config, step->scene_frames, (int)frame_index,
                                        is_unmatched, step};
    for (guint i = 0; i < record->observations->len; i++) {
        const struct observation *observation = get_observation(record, i);
        if (!is_unmatched(step, observation))
            continue;
        record->is_evidence_candidate = true;
        g_autoptr(GArray) confirming = confirm_at_position(&confirmation, observation);
        bool is_moving = !confirming && !record->scene.is_stable;
        if (is_moving)
            confirming = confirm_while_moving(&confirmation, observation);
        if (confirming)
            open_alert(step, confirming, observation->model, is_moving);
    }
}

static void evict_closed_alerts(tracker *t)
{
    int closed_count = 0;
    for (guint i = t->alerts->len; i-- > 0;)
        if (!((struct alert *)t->alerts->pdata[i])->is_open &&
            ++closed_count > TRACKER_MAX_CLOSED_ALERTS)
            g_ptr_array_remove_index(t->alerts, i);
}

/*
 * With a frame every ten minutes, one lost frame is no gap, and two misses are not quiet. A quiet
 * period that is shorter than the default is taken as it is.
 */
static void set_time_limits(struct step *step)
{
    const camera_config *config = step->config;
    double interval_ms = (double)history_get_usual_interval(step->scene_frames, step->record->time);
    if (interval_ms == 0)
        interval_ms = config->interval_seconds * MILLISECONDS;
    gint64 configured_ms = (gint64)config->quiet_seconds * MILLISECONDS;
    step->gap_ms = MAX(configured_ms, (gint64)(GAP_FACTOR * interval_ms));
    step->quiet_ms = config->quiet_seconds < DEFAULT_QUIET_SECONDS ? configured_ms : step->gap_ms;
}

GArray *tracker_add_frame(tracker *t, const camera_config *config, frame_record *record)
{
    evict_closed_alerts(t);
    history_add(t->frames, record);
    if (record->scene.is_stable)
        tracker_mark_view_stable(t, record->scene.view);
    if (!record->is_tracked)
        return create_changes();

    gint64 reset_number = history_find_clock_reset(record);
    g_autoptr(GPtrArray) scene_frames =
        history_select_scene(t->frames, &record->scene, reset_number);
    struct step step = {.tracker = t,
                        .config = config,
                        .record = record,
                        .reset_number = reset_number,
                        .scene_frames = scene_frames,
                        .changes = create_changes()};
    set_time_limits(&step);
    for (guint i = 0; i < t->alerts->len; i++)
        if (((struct alert *)t->alerts->pdata[i])->is_open)
            update_open_alert(&step, t->alerts->pdata[i]);
    open_confirmed_alerts(&step);
    return step.changes;
}

GArray *tracker_close_alerts(tracker *t, gint64 id, enum close_reason reason, gint64 now)
{
    GArray *changes = create_changes();
    for (guint i = 0; i < t->alerts->len; i++) {
        struct alert *alert = t->alerts->pdata[i];
        if (alert->is_open && (!id || alert->id == id))
            close_alert(changes, alert, reason, now);
    }
    return changes;
}

void tracker_mark_view_stable(tracker *t, const char *view_name)
{
    for (guint i = 0; i < t->frames->len; i++) {
        struct scene *scene = &((frame_record *)t->frames->pdata[i])->scene;
        scene->is_stable |= g_str_equal(scene->view, view_name);
    }
    for (guint i = 0; i < t->alerts->len; i++) {
        struct scene *scene = &((struct alert *)t->alerts->pdata[i])->scene;
        scene->is_stable |= g_str_equal(scene->view, view_name);
    }
}

struct alert *tracker_find_alert(const tracker *t, gint64 id)
{
    for (guint i = 0; i < t->alerts->len; i++)
        if (((struct alert *)t->alerts->pdata[i])->id == id)
            return t->alerts->pdata[i];
    return NULL;
}
