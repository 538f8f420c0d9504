/*
 * A camera's latest frame records, and what they show about its timing: its frame interval, its
 * gaps, and a clock that was set back. The caller serializes access.
 */
#pragma once

#include "cameras/observation.h"

/* The records are kept to confirm late frames, and to recognize a frame that is sent again. */
enum { HISTORY_MAX_FRAMES = 500 };

/* Returns an empty array of frame_record, ordered by capture time, which owns its records. */
GPtrArray *history_new(void);

/* Takes ownership of `record`, sets its `overlap_count`, and evicts the earliest arrival. */
void history_add(GPtrArray *history, frame_record *record);

/* These return NULL if there is no such record. */
const frame_record *history_find_number(const GPtrArray *history, gint64 number);
const frame_record *history_find_time(const GPtrArray *history, gint64 time);

/*
 * If the frames up to `record` retrace capture times that earlier frames covered, the camera's
 * clock was set back. Returns the number of the first of them then, and otherwise 0.
 */
gint64 history_find_clock_reset(const frame_record *record);

/* The scene's tracked records from `min_number` on, by capture time. The array borrows them. */
GPtrArray *history_select_scene(const GPtrArray *history, const struct scene *scene,
                                gint64 min_number);

/* The median of the last few intervals before `time`, in milliseconds; 0 if there is none. */
gint64 history_get_usual_interval(const GPtrArray *history, gint64 time);

/* The longest time without a frame between `start` and `end`, in milliseconds. */
gint64 history_get_longest_gap(const GPtrArray *history, gint64 start, gint64 end,
                               bool usable_only);

/* Whether the view has changed repeatedly in the latest frames, without becoming stable. */
bool history_shows_movement(const GPtrArray *history);

/* Whether the camera came to the stable view of `scene` after a visit to another. */
bool history_shows_tour(const GPtrArray *history, const struct scene *scene);
