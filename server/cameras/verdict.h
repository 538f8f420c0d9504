/*
 * An operator's verdict on an alert, which can file its evidence in a dataset as training samples.
 * The caller holds the lock of the alert's camera.
 */
#pragma once

#include "store/store.h"

/*
 * `request` is the API's Verdict, or NULL to withdraw the verdict. Frames that were filed earlier
 * follow a change, in their dataset's next version. Returns the alert.
 */
json_t *judge_alert(struct store *store, gint64 id, const json_t *request, GError **error);
