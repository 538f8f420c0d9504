/*
 * A camera's status, and the counters that decide it. The status is `ok` only while recent frames
 * were analyzed and could show a fire. The caller serializes access.
 */
#pragma once

#include "cameras/config.h"

enum camera_status {
    CAMERA_WAITING,
    CAMERA_OK,
    CAMERA_SILENT,
    CAMERA_UNREACHABLE,
    CAMERA_FAILING,
    CAMERA_OVERLOADED,
    CAMERA_FROZEN,
    CAMERA_NIGHT,
    CAMERA_BLANK,
    CAMERA_STATUS_COUNT,
};

/* Times are in milliseconds since 1970. */
struct camera_health {
    enum camera_status status;
    char *error; /* the cause of the status, or the latest failure; or NULL */
    gint64 dropped_count;
    bool is_moving;

    gint64 last_received_at;     /* by the server's clock */
    gint64 arrival_intervals[2]; /* between the last three frames */

    /* The current run of bad frames: its length, its start, and its latest cause. */
    gint64 bad_count, bad_since;
    enum camera_status cause;
    gint64 cause_count; /* consecutive */

    /* A camera that relapses soon after it recovers needs several good frames the next time. */
    enum camera_status recovered_from;
    gint64 good_count; /* consecutive */
    bool has_relapsed;
};

struct camera_health health_parse(const json_t *json);
json_t *health_to_json(const struct camera_health *health);
void health_clear(struct camera_health *health);

/* These return the type of the event that the change raises, as a static string; or NULL. */

struct frame_health {
    enum camera_status status; /* that this frame suggests: ok, frozen, night or blank */
    gint64 time, received_at;
    bool is_time_estimated;
};

const char *health_record_frame(struct camera_health *health, const camera_config *config,
                                struct frame_health frame);

/* For a frame that was not analyzed. `status` is unreachable, failing or overloaded. */
const char *health_record_failure(struct camera_health *health, enum camera_status status,
                                  const char *reason);

/* Time before `started_at`, when the server was not running, does not count as silence. */
const char *health_check_silence(struct camera_health *health, const camera_config *config,
                                 gint64 started_at, gint64 now);
