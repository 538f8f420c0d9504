/* Incidents, which each alert event keeps up to date. Any thread may call these functions. */
#pragma once

#include "geo/incident.h"
#include "store/store.h"

struct incident_filter {
    const char *state; /* NULL for any */
    gint64 alert_id;   /* 0 for any */
};

/* These return the API's JSON, which the caller owns. */
json_t *store_get_incident(struct store *store, gint64 id, GError **error);
record_list *store_list_incidents(struct store *store, struct incident_filter filter,
                                  struct page page, GError **error);

/* The alert's incident, whose `id` is 0 if there is none. The caller clears it. */
struct incident store_load_alert_incident(struct store *store, gint64 alert_id);
