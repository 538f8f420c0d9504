/*
 * The camera invariants of docs/cameras.md, over seeded random histories. Each history is a series
 * of episodes (fires, faults, verdicts, restarts), and runs through the real pipeline and store.
 */
#include "cameras/persistence.h"

#include "simulation.h"
#include "unit.h"

#include <glib/gstdio.h>

enum { HISTORY_COUNT = 18, EPISODE_COUNT = 24, MAX_VIEW_COUNT = 3, POSITION_COUNT = 2 };

static const gint64 MINUTE = 60 * 1000, HOUR = 3600 * 1000;
static const char *const view_names[MAX_VIEW_COUNT] = {"north", "east", "south"};
static const struct box positions[POSITION_COUNT] = {{20, 60, 60, 100}, {130, 70, 170, 110}};

struct pending_frame {
    struct shot shot;
    int view_index;
    gint64 time;
};

struct simulation {
    guint32 seed;
    GRand *random;
    struct store *store;
    char name[16];
    camera *camera;
    int view_count, next_view;
    bool names_views;
    gint64 interval, quiet_ms;
    gint64 now, clock_error; /* the true time, and what the camera's clock adds to it */

    struct pending_frame latest;
    int frames_since_usable, opened_count, event_count;
    bool has_clock_fault;
    /* Whether an earlier fire's alert may still account for smoke there. */
    bool may_be_covered[MAX_VIEW_COUNT][POSITION_COUNT];
};

#define require(s, condition)                                                                      \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %u, frame %d: %s", (s)->seed, (int)(s)->camera->frame_count,            \
                     #condition);                                                                  \
    } while (0)

static int pick(struct simulation *s, int count)
{
    return g_rand_int_range(s->random, 0, count);
}

/* Invariant 2. */
static void check_closure(struct simulation *s, const struct alert *alert,
                          const frame_result *result, const struct shot *shot)
{
    require(s, shot->lighting == LIGHTING_DAY && result->record->condition == FRAME_USABLE);
    gint64 unseen_ms = result->record->time - alert->last_seen;
    if (alert->close_reason == CLOSE_QUIET)
        require(s, unseen_ms >= s->quiet_ms && g_str_equal(alert->scene.view, result->view->name));
    else
        require(s, alert->close_reason == CLOSE_GAP &&
                       (unseen_ms > s->quiet_ms || s->has_clock_fault));
}

/* Returns whether the frame was accepted. */
static bool send_frame(struct simulation *s, const struct pending_frame *pending)
{
    g_assert(pending->view_index >= 0 && pending->view_index < MAX_VIEW_COUNT);
    enum camera_status previous = s->camera->health.status;
    struct frame frame = {.view = s->names_views ? view_names[pending->view_index] : NULL,
                          .time = pending->time,
                          .received_at = s->now};
    g_autoptr(frame_result) result =
        process_shot(s->camera, create_scripted_detector(), &pending->shot, frame);
    if (!result || !result->record)
        return result != NULL;
    json_auto_t *open_alerts = camera_save_frame(s->store, s->name, s->camera, result, NULL);
    require(s, open_alerts);
    for (guint i = 0; i < result->alert_changes->len; i++) {
        struct alert_change change = g_array_index(result->alert_changes, struct alert_change, i);
        s->opened_count += change.kind == ALERT_OPENED;
        if (change.kind == ALERT_CLOSED)
            check_closure(s, change.alert, result, &pending->shot);
    }

    /* Invariant 3. */
    bool is_usable =
        pending->shot.lighting == LIGHTING_DAY && pending->shot.noise != s->latest.shot.noise;
    s->frames_since_usable = is_usable ? 0 : s->frames_since_usable + 1;
    s->latest = *pending;
    enum camera_status status = s->camera->health.status;
    if (status == CAMERA_OK)
        require(s, s->frames_since_usable < MAX(5, 5000 / s->interval));
    if (previous != CAMERA_WAITING)
        require(s, (status != previous) == (result->status_event != NULL));
    s->event_count += result->status_event != NULL;
    return true;
}

/* Advances the time and the tour. `plume` is drawn only in `plume_view`. */
static struct pending_frame capture_frame(struct simulation *s, int plume_view, struct box plume)
{
    s->now += s->interval;
    int view_index = s->next_view;
    s->next_view = (view_index + 1) % s->view_count;
    struct shot shot = {.landscape = s->seed * 10 + (guint32)view_index,
                        .noise = g_rand_int(s->random),
                        .pan = pick(s, 3),
                        .plume_count = view_index == plume_view,
                        .plumes = {plume}};
    return (struct pending_frame){shot, view_index, s->now + s->clock_error};
}

static void send_clear_frames(struct simulation *s, gint64 count)
{
    for (gint64 i = 0; i < count; i++) {
        struct pending_frame pending = capture_frame(s, -1, (struct box){0});
        require(s, send_frame(s, &pending));
    }
    require(s, s->camera->health.status == CAMERA_OK);
}

/* The frames that each view needs to confirm a fire: three, or three seconds and a margin. */
static int count_confirming_frames(const struct simulation *s)
{
    return s->view_count * (int)MAX(3, 3600 / (s->interval * s->view_count));
}

static struct alert *find_open_alert(const struct simulation *s, struct box plume,
                                     gint64 min_number)
{
    for (guint i = 0; i < s->camera->tracker->alerts->len; i++) {
        struct alert *alert = s->camera->tracker->alerts->pdata[i];
        if (alert->is_open && alert->last_number >= min_number && box_iou(alert->box, plume) > 0.9F)
            return alert;
    }
    return NULL;
}

enum delivery {
    DELIVER_IN_ORDER,
    DELIVER_SHUFFLED,
    DELIVER_TWICE,
    DELIVER_ONE_TIME,
    DELIVERY_COUNT
};

/* Invariant 1. Returns the fire's alert. */
static struct alert *burn(struct simulation *s, int view_index, struct box plume,
                          enum delivery delivery, bool may_be_covered)
{
    int count = count_confirming_frames(s), opened_before = s->opened_count;
    gint64 first_number = s->camera->frame_count + 1;
    g_autofree struct pending_frame *frames = g_new0(struct pending_frame, count);
    for (int i = 0; i < count; i++) {
        int index = delivery == DELIVER_SHUFFLED ? pick(s, i + 1) : i;
        frames[i] = frames[index];
        frames[index] = capture_frame(s, view_index, plume);
    }
    gint64 end = s->now;
    for (int i = 0; i < count; i++) {
        if (delivery == DELIVER_ONE_TIME) {
            s->now = end - (count - 1 - i) * s->interval;
            frames[i].time = frames[0].time;
        }
        for (int copy = 0; copy <= (delivery == DELIVER_TWICE); copy++)
            require(s, send_frame(s, &frames[i]));
    }
    require(s, s->camera->frame_count == first_number - 1 + count);
    int opened_count = s->opened_count - opened_before;
    require(s, opened_count == 1 || (may_be_covered && opened_count == 0));
    struct alert *alert = find_open_alert(s, plume, first_number);
    require(s, alert && !alert->is_dismissed);
    return alert;
}

/* The operator may close its alert, or dismiss it just before a smaller fire starts inside it. */
static void run_fire(struct simulation *s)
{
    int view_index = pick(s, s->view_count), position = pick(s, POSITION_COUNT);
    bool *may_be_covered = &s->may_be_covered[view_index][position];
    struct box plume = positions[position];
    struct alert *alert = burn(s, view_index, plume, pick(s, DELIVERY_COUNT), *may_be_covered);
    *may_be_covered = true;
    int action = pick(s, 4);
    if (action == 0) {
        alert->is_dismissed = true;
        struct verdict_update verdict = {.verdict = "false_alarm"};
        json_auto_t *judged = store_judge_alert(s->store, alert->id, verdict, NULL);
        gint64 dismissed_id = alert->id;
        struct box inner = {plume.x_min + 10, plume.y_min + 20, plume.x_max - 15, plume.y_max};
        alert = burn(s, view_index, inner, DELIVER_IN_ORDER, false);
        require(s, judged && camera_close_alert(s->store, s->name, s->camera, dismissed_id, NULL));
    }
    if (action <= 1) {
        require(s, camera_close_alert(s->store, s->name, s->camera, alert->id, NULL));
        *may_be_covered = false;
    }
}

static gint64 get_quiet_limit(const struct simulation *s)
{
    return MAX(s->quiet_ms, 3 * s->interval * s->view_count);
}

static void run_quiet_period(struct simulation *s)
{
    send_clear_frames(s, get_quiet_limit(s) / s->interval + 2L * s->view_count);
    memset(s->may_be_covered, 0, sizeof s->may_be_covered);
}

static void run_outage(struct simulation *s)
{
    s->now += 24 * HOUR;
    const char *event = health_check_silence(&s->camera->health, s->camera->config, 0, s->now);
    require(s, event || s->camera->health.status == CAMERA_OVERLOADED);
    require(s, camera_save_health(s->store, s->name, s->camera, event, NULL));
    memset(s->may_be_covered, 0, sizeof s->may_be_covered);
}

/* Night, fog, or the latest image stuck under a running clock. */
static void run_blind_period(struct simulation *s)
{
    static const enum camera_status expected[] = {CAMERA_FROZEN, CAMERA_NIGHT, CAMERA_BLANK};
    send_clear_frames(s, 3);
    enum lighting lighting = pick(s, 3);
    int events_before = s->event_count;
    for (int i = 1; i <= 40; i++) {
        struct pending_frame pending = capture_frame(s, -1, (struct box){0});
        if (lighting == LIGHTING_DAY)
            pending = (struct pending_frame){s->latest.shot, s->latest.view_index, pending.time};
        pending.shot.lighting = lighting;
        pending.shot.clock = i;
        require(s, send_frame(s, &pending));
    }
    require(s,
            s->camera->health.status == expected[lighting] && s->event_count == events_before + 1);
    send_clear_frames(s, 3);
}

static void run_future_frame(struct simulation *s)
{
    struct pending_frame pending = s->latest;
    pending.time = s->now + HOUR;
    require(s, !send_frame(s, &pending));
}

static void run_overload(struct simulation *s)
{
    for (int i = 0; i < 2; i++)
        health_record_failure(&s->camera->health, CAMERA_OVERLOADED, "the queue is full");
    require(s, s->camera->health.status == CAMERA_OVERLOADED);
    send_clear_frames(s, 3);
}

/* By a little, so that it retraces earlier frames; or by a year. */
static void run_clock_reset(struct simulation *s)
{
    run_quiet_period(s);
    send_clear_frames(s, 12);
    s->has_clock_fault = true;
    s->clock_error -= pick(s, 2) ? 8760 * HOUR : 10 * s->interval + s->interval / 2;
    send_clear_frames(s, 5);
}

static void run_restart(struct simulation *s)
{
    g_autoptr(camera) before = s->camera;
    s->camera = camera_load(s->store, s->name, NULL);
    require(s, s->camera->health.status == before->health.status);
    require(s, s->camera->views->len == before->views->len);
}

static void run_history(struct store *store, guint32 seed)
{
    static void (*const episodes[])(struct simulation *s) = {
        run_fire,         run_fire,        run_fire,         run_fire,
        run_quiet_period, run_outage,      run_blind_period, run_future_frame,
        run_overload,     run_clock_reset, run_restart};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct simulation s = {.seed = seed,
                           .random = random,
                           .store = store,
                           .view_count = 1 + (int)(seed / 3 % MAX_VIEW_COUNT),
                           .names_views = seed / 9 % 2,
                           .interval = (gint64[]){200, MINUTE, 10 * MINUTE}[seed % 3],
                           .now = 1700000000000};
    s.quiet_ms = s.interval < MINUTE ? 6000 : 15 * MINUTE;
    g_snprintf(s.name, sizeof s.name, "camera%u", seed);
    json_auto_t *settings = json_pack("{s:i}", "quiet_seconds", (int)(s.quiet_ms / 1000));
    json_auto_t *created = store_put_camera(store, s.name, settings, &(bool){false}, NULL);
    assert_non_null(created);
    s.camera = camera_load(store, s.name, NULL);
    send_clear_frames(&s, 6);

    for (int i = 0; i < EPISODE_COUNT; i++) {
        void (*run_episode)(struct simulation *) = episodes[pick(&s, G_N_ELEMENTS(episodes))];
        int opened_before = s.opened_count;
        if (run_episode == run_outage)
            send_clear_frames(&s, 3);
        run_episode(&s);
        require(&s, run_episode == run_fire || s.opened_count == opened_before);
    }
    require(&s, camera_count_stable_views(s.camera) == s.view_count || s.interval < MINUTE);
    g_autoptr(record_list) page = store_list_alerts(store, (struct alert_filter){.camera = s.name},
                                                    (struct page){.limit = 1000}, NULL);
    require(&s, page && (int)page->records->len == s.opened_count);
    camera_free(s.camera);
}

static void remove_directory(const char *path)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        g_unlink(file);
    }
    g_rmdir(path);
}

/* FIRETOWER_HISTORIES runs more than the default number. */
TEST(no_history_of_faults_loses_an_alert)
{
    const char *requested = g_getenv("FIRETOWER_HISTORIES");
    guint64 count = requested ? g_ascii_strtoull(requested, NULL, 10) : HISTORY_COUNT;
    g_autofree char *directory = g_dir_make_tmp("firetower-XXXXXX", NULL);
    struct store *store = store_open((struct store_config){.directory.path = directory}, NULL);
    assert_non_null(store);
    for (guint32 seed = 0; seed < count; seed++)
        run_history(store, seed);
    store_close(store);
    remove_directory(directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_history_of_faults_loses_an_alert)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
