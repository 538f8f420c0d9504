/*
 * The store's alerts, with their evidence and verdicts. They are returned as the API's Alert. Any
 * thread may call these functions.
 */
#pragma once

#include "store/store.h"

/* A frame from before an alert's first observation. */
struct preceding_frame {
    gint64 time;
    json_t *record;
    GBytes *file;
};

struct alert_update {
    gint64 *id; /* 0 inserts the alert, and is replaced by its id */
    json_t *record;
    json_t *evidence;         /* an array of observations, whose frames become evidence */
    GArray *preceding_frames; /* of struct preceding_frame; or NULL */
    const char *event;        /* or NULL */
};

struct alert_filter {
    const char *camera, *state; /* either may be NULL */
    bool filters_by_verdict, has_verdict;
};

json_t *store_get_alert(struct store *store, gint64 id, GError **error);
record_list *store_list_alerts(struct store *store, struct alert_filter filter, struct page page,
                               GError **error);
json_t *store_list_open_alerts(struct store *store, const char *camera, GError **error);

/*
 * The camera's alerts whose times overlap those of alert `id`, itself included. Each is its stored
 * record with `id` and `verdict`; `filed_in`, the name of the dataset that has its
 * `filed_evidence`, or null if none does any more; and `has_filed_version`, 1 if that dataset
 * version still exists.
 */
json_t *store_list_overlapping_alerts(struct store *store, gint64 id, GError **error);

/* The split of any dataset that has this image, `train` last; or NULL. */
char *store_find_image_split(struct store *store, const char *hash);

/* A change to the samples that come from one alert. */
struct filing {
    gint64 alert_id;
    char *dataset;
    json_t *initial_stats; /* for a dataset that does not exist yet */
    GArray *samples;       /* of struct new_sample; with none, nothing changes */
    json_t *evidence;      /* an array: what the dataset has from the alert afterwards */
};

struct verdict_update {
    const char *verdict;   /* NULL withdraws it */
    const GArray *filings; /* of struct filing; or NULL */
};

json_t *store_judge_alert(struct store *store, gint64 id, struct verdict_update update,
                          GError **error);
