/*
 * Turns one camera's observations into alerts, separately for each scene. It does no I/O and reads
 * no clock, and frames may arrive in any order. Where it is unsure whether two observations are one
 * fire, it opens a second alert. The caller serializes access to a tracker.
 */
#pragma once

#include "cameras/alert.h"
#include "cameras/config.h"
#include "cameras/history.h"

/* Closed alerts are kept so that their late frames do not open another. */
enum { TRACKER_MAX_CLOSED_ALERTS = 100 };

typedef struct tracker {
    GPtrArray *frames; /* see history.h */
    GPtrArray *alerts; /* of struct alert, in order of opening */
} tracker;

tracker *tracker_new(void);
void tracker_free(tracker *t);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tracker, tracker_free)

struct alert_change {
    struct alert *alert; /* the tracker's; valid until its next frame */
    enum alert_change_kind { ALERT_UPDATED, ALERT_OPENED, ALERT_CLOSED } kind;
    GArray *evidence; /* of struct observation: those whose frames become evidence */
};

/*
 * Takes ownership of `record`, which stays valid until the next frame, and sets the members that
 * are the tracker's. Returns an array of struct alert_change.
 */
GArray *tracker_add_frame(tracker *t, const camera_config *config, frame_record *record);

/* Closes the open alert with `id`, or all if that is 0. Returns an array of struct alert_change. */
GArray *tracker_close_alerts(tracker *t, gint64 id, enum close_reason reason, gint64 now);

/* Takes the frames and alerts of a view out of the moving scene. */
void tracker_mark_view_stable(tracker *t, const char *view_name);

/* NULL if it has no alert with that id. */
struct alert *tracker_find_alert(const tracker *t, gint64 id);
