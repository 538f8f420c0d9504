/*
 * The store's cameras and their frames. It saves what the frame pipeline decided, and holds none of
 * its rules. Times are in milliseconds since 1970. Any thread may call these functions.
 */
#pragma once

#include "store/alerts.h"

/* These return the API's Camera, which has neither `password` nor `private_url`. */
json_t *store_put_camera(struct store *store, const char *name, const json_t *config, bool *is_new,
                         GError **error);
json_t *store_get_camera(struct store *store, const char *name, GError **error);
record_list *store_list_cameras(struct store *store, struct page page, GError **error);

GStrv store_list_camera_names(struct store *store, GError **error);
/* An object of intervals in seconds, by name. */
json_t *store_list_polled_cameras(struct store *store, GError **error);

/*
 * Returns its `settings` (with their secrets), `health`, `frame_count`, `frames` by capture time,
 * `views` from the least recently seen, and `alerts` by id: the open ones, and the latest
 * `max_closed_alerts` others.
 */
json_t *store_load_camera(struct store *store, const char *name, int max_closed_alerts,
                          GError **error);

/* A frame from the last hour before the camera's latest. Sets *time to its capture time. */
GBytes *store_read_snapshot(struct store *store, const char *name, gint64 *time, GError **error);

struct frame_update {
    gint64 time;
    gint64 number; /* 1-based, in order of arrival */
    const json_t *record;
    GBytes *file;
    bool keeps_file; /* so that it can become evidence */
    /* Frames with a lower number lose their file, or their whole row. */
    gint64 first_retained_file, first_retained_record;

    const char *view_name;
    const json_t *view;
    const json_t *view_summary;        /* for the API's Camera; NULL hides the view */
    const json_t *retained_view_names; /* the camera's other views are deleted */
};

/* Borrows its members. */
struct camera_update {
    const char *name;
    const json_t *health;
    const char *event;                /* about the camera; or NULL */
    const struct frame_update *frame; /* or NULL */
    const GArray *alerts;             /* of struct alert_update; or NULL */
};

/* One transaction. Returns the camera's open alerts, as the API shows them. */
json_t *store_update_camera(struct store *store, const struct camera_update *update,
                            GError **error);

/* Applies `alerts`, an array of struct alert_update, in the same transaction. Alerts are kept. */
bool store_delete_camera(struct store *store, const char *name, const GArray *alerts,
                         GError **error);
