/* The image of an alert for messages and MQTT. Any thread may call this. */
#pragma once

#include "store/store.h"

/*
 * A JPEG of the alert's latest evidence: zoomed in on the detection, with its box and label, and
 * the whole frame inset in a close crop. NULL if it has no stored evidence that can be decoded.
 */
GBytes *alert_image_render(struct store *store, gint64 alert_id);
