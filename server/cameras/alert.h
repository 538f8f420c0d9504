/*
 * An alert as the tracker maintains it. The store adds the fields of the API's Alert that are
 * columns or other tables: the camera, the verdict and the evidence.
 */
#pragma once

#include "cameras/observation.h"

enum close_reason {
    CLOSE_NONE,
    CLOSE_QUIET, /* frames that could have shown the fire did not */
    CLOSE_GAP,   /* there were no such frames, so the fire may still be burning */
    CLOSE_OPERATOR,
    CLOSE_CAMERA_DELETED,
    CLOSE_REASON_COUNT,
};

/* A plain value: its strings are interned. Times are capture times, in milliseconds since 1970. */
struct alert {
    gint64 id; /* 0 until it is stored */
    bool is_open;
    enum close_reason close_reason;
    struct scene scene;
    gint64 opened_at, first_seen, last_seen, closed_at;
    const char *model, *label;
    float score; /* the highest */
    gint64 observation_count;

    /* In pixels of a `width` x `height` frame: the latest box, the earliest, and the union. */
    struct box box, first_box, extent;
    int width, height;

    double latitude, longitude, bearing; /* degrees; NAN if unknown */

    /* Not shown by the API. */
    bool is_dismissed; /* its verdict is not `fire`; `box`, `score` and `color` are then fixed */
    bool is_moving;    /* it was confirmed across the frames of a moving camera */
    gint64 box_time;   /* of the observation that `box` and `color` come from */
    guint32 color;
    gint64 last_number, last_received_at; /* of the latest frame to arrive that showed it */
};

/* Whether `verdict`, which may be NULL, says that an alert is no wildfire. */
bool verdict_is_dismissal(const char *verdict);

struct alert alert_parse(const json_t *json);
/* The stored form: the public fields, and the others under `tracking`. */
json_t *alert_to_json(const struct alert *alert);
json_t *alert_to_public_json(const struct alert *alert);
