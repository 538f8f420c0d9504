/* Private to store/: the state behind `struct store`. */
#pragma once

#include "store/store.h"

struct store {
    struct store_config config; /* its directory's path is an owned copy */
    char *database_path;
    int lock_descriptor;

    GAsyncQueue *idle_connections; /* of struct db */
    struct db *anchor_connection;  /* see db_open() */

    /*
     * A ticket lock with two queues. Within each, writers run in arrival order, so an import's many
     * transactions starve nobody. The priority queue goes first.
     */
    struct {
        GMutex mutex;
        GCond released;
        bool is_held;
        struct ticket_queue {
            guint next_ticket, head_ticket;
        } normal, priority;
    } writer_lock;

    struct {
        GMutex mutex;
        GCond changed;
        guint64 version; /* starts at 1, and increases with each committed change to a job */
        bool is_shut_down;
    } job_changes;

    void (*event_listener)(void *context); /* may be NULL */
    void *event_listener_context;
};
