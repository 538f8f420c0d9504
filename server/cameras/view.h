/*
 * The views of one camera: the scenes that it returns to, such as a pan-tilt camera's presets. A
 * client may name a frame's view; otherwise it is recognized from the image. The caller serializes
 * access.
 *
 * A frame that matches no view starts a provisional one, which becomes stable when the camera stays
 * on it or returns to it. The tracker treats all provisional views as one moving scene.
 */
#pragma once

#include "cameras/observation.h"
#include "cameras/signature.h"
#include "vision/background/background.h"

enum { MAX_VIEWS = 64 };

typedef struct view {
    char name[VIEW_NAME_SIZE];
    bool is_stable;
    gint64 frame_count;
    gint64 first_time, last_time; /* the capture times of its first and latest arrivals */
    gint64 last_number;           /* of its latest frame */
    float offset_x, offset_y;     /* the sum of its frames' shifts, in fractions of the frame */
    struct edge_map reference;    /* a running average, aligned with its latest frame */
    struct hash_grid hashes;      /* of its latest frame */

    /* For a camera model; NULL until one has run. It is stored apart, every few minutes. */
    background *background;

    /* In memory only. */
    int background_mismatch_count; /* consecutive frames that did not fit the background */
    bool has_saved_background;
    gint64 saved_background_time;
    GBytes *snapshot; /* its latest frame, once it is stable; or NULL */
} view;

void view_free(view *v);
/* NULL if `json` is malformed. */
view *view_parse(const json_t *json);
json_t *view_to_json(const view *v);
/* The API's View, which is part of the above. */
json_t *view_to_public_json(const view *v);

/* `views` is an array of view, from the least to the most recently seen. */

view *views_find(const GPtrArray *views, const char *name);

struct view_match {
    view *view; /* NULL if the frame starts a new view */
    /* Below MIN_VIEW_SIMILARITY if the view was named or assumed, and looks different. */
    struct edge_match edges;
};

/*
 * `name` is the client's, or NULL. A frame that `is_obscured` (dark or blank) never starts a view
 * of its own: the camera is assumed to be where it last was.
 */
struct view_match views_match_frame(const GPtrArray *views, const char *name,
                                    const struct signature *signature, bool is_obscured);

struct view_update {
    struct view_match match;
    const char *name; /* the client's, or NULL */
    const struct signature *signature;
    const frame_record *record;
    const GArray *detected_boxes; /* of struct box, in fractions of the frame */
};

/* Adds the frame to its view, creating that if necessary and evicting another. Returns the view. */
view *views_add_frame(GPtrArray *views, const struct view_update *update);
