/*
 * A bounded sample of each camera's frames, in runs of consecutive ones, from which the adapt job
 * takes those that are far from any alert. Callable from any thread.
 */
#pragma once

#include "store/store.h"

/* {"runs": [{"view", "frames": [{"time_ms", "image"}]}]}, with only the usable runs. */
json_t *store_list_clear_frames(struct store *store, const char *camera_name, GError **error);
