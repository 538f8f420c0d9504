/* The present state of cameras and alerts, for notifications. Any thread may call these. */
#pragma once

#include "store/store.h"

/* It owns its strings. */
struct camera_summary {
    char *name, *status;
    bool has_smoke;          /* it has an open alert that is not a false alarm */
    gint64 alert_id;         /* the newest such alert, else the one last seen; 0 if none */
    gint64 evidence_time_ms; /* of that alert's latest evidence */
};

void camera_summary_free(struct camera_summary *summary);

/* An array that owns a camera_summary for each camera; NULL on error. */
GPtrArray *store_list_camera_summaries(struct store *store, GError **error);

/* The API's Evidence of the alert's latest stored detection, or NULL. The caller owns it. */
json_t *store_get_latest_evidence(struct store *store, gint64 alert_id);
