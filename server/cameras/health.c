#include "cameras/health.h"

#include "base/times.h"

enum {
    RELAPSE_FRAME_COUNT = 20,
    GOOD_FRAMES_AFTER_RELAPSE = 3,
    MAX_LEARNED_SILENCE_MS = 3600 * MILLISECONDS,
};

static const struct {
    const char *name, *event;
    int min_count; /* of consecutive bad frames; a source retries before it reports `unreachable` */
    const char *reason;
} statuses[CAMERA_STATUS_COUNT] = {
    [CAMERA_WAITING] = {.name = "waiting"},
    [CAMERA_OK] = {.name = "ok", .event = "camera.recovered"},
    [CAMERA_SILENT] = {"silent", "camera.silent", 0,
                       "no frame has arrived within 'silent_seconds'"},
    [CAMERA_UNREACHABLE] = {"unreachable", "camera.unreachable", 1, NULL},
    [CAMERA_FAILING] = {"failing", "camera.failing", 2, NULL},
    [CAMERA_OVERLOADED] = {"overloaded", "camera.overloaded", 2, NULL},
    [CAMERA_FROZEN] = {"frozen", "camera.frozen", 0, "the image does not change"},
    [CAMERA_NIGHT] = {"night", "camera.night", 3,
                      "the image is too dark to show smoke; flames are still detected"},
    [CAMERA_BLANK] = {"blank", "camera.blank", 3,
                      "the image is uniform: fog, a covered lens or no video signal"},
};

static enum camera_status parse_status(const json_t *json, const char *key)
{
    for (enum camera_status status = 0; status < CAMERA_STATUS_COUNT; status++)
        if (json_field_is(json, key, statuses[status].name))
            return status;
    return CAMERA_WAITING;
}

struct camera_health health_parse(const json_t *json)
{
    return (struct camera_health){
        .status = parse_status(json, "status"),
        .error = g_strdup(json_get_string(json, "error")),
        .dropped_count = json_get_integer(json, "dropped_frames"),
        .is_moving = json_get_boolean(json, "moving"),
        .last_received_at = json_get_integer(json, "heard_ms"),
        .arrival_intervals = {json_get_integer(json, "interval_ms"),
                              json_get_integer(json, "prior_interval_ms")},
        .bad_count = json_get_integer(json, "bad_count"),
        .bad_since = json_get_integer(json, "bad_since_ms"),
        .cause = parse_status(json, "cause"),
        .cause_count = json_get_integer(json, "cause_count"),
        .recovered_from = parse_status(json, "recovered_from"),
        .good_count = json_get_integer(json, "good_count"),
        .has_relapsed = json_get_boolean(json, "relapsed")};
}

json_t *health_to_json(const struct camera_health *health)
{
    json_t *json = json_object();
    json_object_set_new(json, "status", json_string(statuses[health->status].name));
    json_object_set_new(json, "error", json_pack("s?", health->error));
    json_object_set_new(json, "dropped_frames", json_integer(health->dropped_count));
    json_object_set_new(json, "moving", json_boolean(health->is_moving));
    json_object_set_new(json, "heard_ms", json_integer(health->last_received_at));
    json_object_set_new(json, "interval_ms", json_integer(health->arrival_intervals[0]));
    json_object_set_new(json, "prior_interval_ms", json_integer(health->arrival_intervals[1]));
    json_object_set_new(json, "bad_count", json_integer(health->bad_count));
    json_object_set_new(json, "bad_since_ms", json_integer(health->bad_since));
    json_object_set_new(json, "cause", json_string(statuses[health->cause].name));
    json_object_set_new(json, "cause_count", json_integer(health->cause_count));
    json_object_set_new(json, "recovered_from", json_string(statuses[health->recovered_from].name));
    json_object_set_new(json, "good_count", json_integer(health->good_count));
    json_object_set_new(json, "relapsed", json_boolean(health->has_relapsed));
    return json;
}

void health_clear(struct camera_health *health)
{
    g_free(health->error);
}

/* Every change is an event, except for a new camera's first frame. */
static const char *set_status(struct camera_health *health, enum camera_status status,
                              const char *reason)
{
    enum camera_status previous = health->status;
    health->status = status;
    g_set_str(&health->error, reason ? reason : statuses[status].reason);
    if (previous == status)
        return NULL;
    if (status == CAMERA_OK)
        health->recovered_from = previous;
    else
        health->has_relapsed = status == health->recovered_from && status != CAMERA_SILENT;
    return previous == CAMERA_WAITING && status == CAMERA_OK ? NULL : statuses[status].event;
}

/*
 * Returns the count to compare with the cause's threshold. Any mix of bad frames ends `ok`, but
 * only a run of one cause replaces another cause.
 */
static gint64 count_bad_frame(struct camera_health *health, enum camera_status cause)
{
    health->cause_count = health->bad_count && health->cause == cause ? health->cause_count + 1 : 1;
    health->cause = cause;
    health->bad_count++;
    health->good_count = 0;
    bool has_cause = health->status > CAMERA_SILENT;
    return has_cause ? health->cause_count : health->bad_count;
}

static const char *record_good_frame(struct camera_health *health)
{
    health->bad_count = health->bad_since = 0;
    if (++health->good_count >= RELAPSE_FRAME_COUNT)
        health->recovered_from = CAMERA_WAITING;
    if (health->status != CAMERA_OK && health->has_relapsed &&
        health->good_count < GOOD_FRAMES_AFTER_RELAPSE)
        return NULL;
    return set_status(health, CAMERA_OK, NULL);
}

const char *health_record_frame(struct camera_health *health, const camera_config *config,
                                struct frame_health frame)
{
    health->arrival_intervals[1] = health->arrival_intervals[0];
    health->arrival_intervals[0] =
        health->last_received_at ? frame.received_at - health->last_received_at : 0;
    health->last_received_at = frame.received_at;
    if (frame.status == CAMERA_OK)
        return record_good_frame(health);

    gint64 count = count_bad_frame(health, frame.status);
    if (!health->bad_since)
        health->bad_since = frame.time;
    /* The first of `frozen_frames` is not yet a repeat. */
    gint64 min_count = frame.status == CAMERA_FROZEN ? config->frozen_frames - 1
                                                     : statuses[frame.status].min_count;
    /* Above one frame a second, the count is of seconds. */
    bool has_lasted = frame.is_time_estimated ||
                      ABS(frame.time - health->bad_since) >= (min_count - 1) * MILLISECONDS;
    if (count >= min_count && has_lasted)
        return set_status(health, frame.status, NULL);
    /* These statuses say that no frame arrives, which is no longer true. */
    if (health->status == CAMERA_WAITING || health->status == CAMERA_SILENT)
        return set_status(health, frame.status == CAMERA_FROZEN ? CAMERA_OK : frame.status, NULL);
    return NULL;
}

const char *health_record_failure(struct camera_health *health, enum camera_status status,
                                  const char *reason)
{
    g_autofree char *valid_reason = g_utf8_make_valid(reason, -1);
    health->dropped_count += status == CAMERA_OVERLOADED;
    bool is_confirmed = count_bad_frame(health, status) >= statuses[status].min_count;
    return set_status(health, is_confirmed ? status : health->status, valid_reason);
}

/* Unless `silent_seconds` was chosen, a camera that is regularly slower is given its own pace. */
static gint64 get_silence_limit(const struct camera_health *health, const camera_config *config)
{
    gint64 limit = (gint64)config->silent_seconds * MILLISECONDS;
    if (!camera_config_has_default_silence(config))
        return limit;
    gint64 interval = MIN(health->arrival_intervals[0], health->arrival_intervals[1]);
    return MAX(limit, MIN(interval * 5 / 2, MAX_LEARNED_SILENCE_MS));
}

const char *health_check_silence(struct camera_health *health, const camera_config *config,
                                 gint64 started_at, gint64 now)
{
    bool has_other_cause = health->status == CAMERA_UNREACHABLE ||
                           health->status == CAMERA_FAILING || health->status == CAMERA_OVERLOADED;
    gint64 silence_ms = now - MAX(health->last_received_at, started_at);
    if (has_other_cause || silence_ms <= get_silence_limit(health, config))
        return NULL;
    return set_status(health, CAMERA_SILENT, NULL);
}
