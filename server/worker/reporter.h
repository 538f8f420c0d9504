/*
 * A worker's connection to the server during its current run. A thread sends progress and metrics
 * twice a second, which is also the heartbeat, and learns from the replies if the run was
 * cancelled.
 */
#pragma once

#include "train/trainer.h"

void reporter_start(gint64 run);
/* Sends whatever is waiting, from the calling thread. */
void reporter_flush(void);
void reporter_stop(void);
/* Ends the run with its "model" or "dataset". If `file` is NULL, it returns false. */
bool reporter_publish(const char *resource, GBytes *file, GError **error);
/* Ends the run in one of the API's states other than "succeeded". */
void reporter_abort_run(const char *state, const char *reason);
/* A run that goes long without this, or without a call to check_cancelled, has hung. */
void reporter_reset_watchdog(void);

struct trainer_callbacks reporter_get_callbacks(void);

/* Progress for a job that is one pass over some images. False if the run should stop. */
bool reporter_count_images(void *unused, guint done_count, guint total_count, GError **error);

/* Asks the current run, and any later one, to stop. Safe in a signal handler. */
void reporter_interrupt(void);
bool reporter_is_interrupted(void);
