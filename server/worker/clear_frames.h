/* Fetches cameras' clear frames as runs, and divides them for the adapt job. */
#pragma once

#include "worker/frame_run.h"

typedef struct site_runs {
    GPtrArray *training, *held_out; /* of frame_run; neither is empty */
    int held_out_day_count;         /* 0 if the frames span too few days to hold out whole ones */
} site_runs;

/* `cameras` are names. */
bool fetch_site_runs(site_runs *runs, char *const *cameras, GError **error);
void site_runs_clear(site_runs *runs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(site_runs, site_runs_clear)
