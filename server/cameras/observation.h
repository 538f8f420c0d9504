/*
 * What the tracker knows of a frame: its record, and the observations (detected boxes) in it.
 * The API and the database call an observation a "sighting". None of this is thread-safe.
 */
#pragma once

#include "base/json.h"
#include "vision/box.h"

/* A plain value: its strings are interned. */
struct observation {
    gint64 time; /* capture time, in milliseconds since 1970 */
    const char *model, *label;
    int width, height; /* of the frame */
    float score;
    struct box box; /* in pixels */
    guint32 color;  /* the mean at the box's center, as 0xRRGGBB */
    bool is_change; /* a camera model found it, against the view's background */
};

struct observation observation_parse(const json_t *json);
json_t *observation_to_json(const struct observation *observation);

/* Converts a box from pixels to fractions of a `width` x `height` frame. */
struct box normalize_box(struct box box, int width, int height);
struct box observation_get_normalized_box(const struct observation *observation);

/* Whether two normalized boxes, padded for camera shake, are at one position. */
bool boxes_overlap(struct box a, struct box b);

/* The IoU of two normalized boxes, with the same padding. */
float compute_padded_iou(struct box a, struct box b);

enum { VIEW_NAME_SIZE = 65 };

/* NULL gives an empty name, as in records from before there were views. */
void parse_view_name(char name[VIEW_NAME_SIZE], const char *text);

/* What is tracked as one sequence: a stable view, or all provisional views together. See view.h. */
struct scene {
    char view[VIEW_NAME_SIZE];
    bool is_stable;
};

bool scene_equal(const struct scene *a, const struct scene *b);

enum frame_condition {
    FRAME_USABLE, /* it could show a fire, so it can also show that there is none */
    FRAME_DARK,   /* it could show flames, but not smoke */
    FRAME_BLANK,
    FRAME_REPEAT, /* the same image as its view's previous frame */
    FRAME_CONDITION_COUNT,
};

/* Times are in milliseconds since 1970. */
typedef struct frame_record {
    gint64 number;          /* 1-based, in order of arrival */
    gint64 time;            /* of capture; unique among the camera's records */
    gint64 reported_time;   /* the source's, which differs if another frame had it */
    gint64 received_at;     /* by the server's clock */
    bool is_time_estimated; /* so the spacing from its neighbors does not show the frame rate */
    gint64 fingerprint;     /* of its pixels; 0 if unknown */

    struct scene scene;
    float offset_x, offset_y; /* the view's drift so far, in fractions of the frame */
    enum frame_condition condition;
    bool is_tracked; /* it counts in confirmation windows */

    GArray *observations; /* of struct observation, best first */
    /* One of the observations that confirm an alert must reach its frame's, for its kind of model.
     */
    float min_peak_score, min_change_peak_score;

    /* Set by the tracker. */
    bool is_evidence_candidate; /* its image is evidence, or may become evidence */
    int overlap_count; /* consecutive frames, up to this one, that retrace earlier capture times */
} frame_record;

frame_record *frame_record_new(gint64 time);
void frame_record_free(frame_record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(frame_record, frame_record_free)

frame_record *frame_record_parse(const json_t *json);
json_t *frame_record_to_json(const frame_record *record);
