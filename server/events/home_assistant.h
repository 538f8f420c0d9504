/*
 * The MQTT topics: each camera's state under PREFIX/cameras/NAME/, and the discovery messages that
 * make it a Home Assistant device. It remembers what it published, and publishes only changes.
 * Only the MQTT client's thread calls it after it is created.
 */
#pragma once

#include "store/store.h"

/* All pointers are borrowed for the life of the process. */
struct home_assistant_config {
    struct store *store;
    const char *prefix;
    const char *public_url; /* may be NULL */
    /* Publishes a retained message; an empty one deletes the topic. */
    void (*publish)(void *context, const char *topic, const void *payload, gsize size);
    void *context;
};

struct home_assistant;

struct home_assistant *home_assistant_new(struct home_assistant_config config);

/* The server's own topic, `online` or `offline`. The caller owns the string. */
char *home_assistant_get_availability_topic(const struct home_assistant *topics);

/* Publishes what has changed in the store, and deletes the topics of deleted cameras. */
void home_assistant_sync(struct home_assistant *topics);

/* Forgets what was published, so that the next sync publishes everything. */
void home_assistant_reset(struct home_assistant *topics);

/*
 * A filter that matches one topic of each camera; the caller owns it. Each retained topic that
 * matches is then noted, so that a sync finds the cameras that were deleted while disconnected.
 */
char *home_assistant_get_status_filter(const struct home_assistant *topics);
void home_assistant_note_retained_topic(struct home_assistant *topics, const char *topic);
