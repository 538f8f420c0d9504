/*
 * Runs a function on photos and video frames in parallel, and delivers the results in order, with
 * a progress display. Only a few frames for each thread are in memory. Called from the main thread.
 */
#pragma once

#include "base/error.h"
#include "vision/image.h"

/* A photo, a video's frame, or the failure of a file. */
struct batch_item {
    const char *path; /* an element of the job's `paths` */
    double seconds;   /* a frame's time in its video; otherwise NAN */
    GBytes *file;     /* a photo's content, during `process` */
    image *pixels;    /* a frame, during `process` */
    void *result;     /* what `process` returned */
    GError *error;    /* set if there is no result */
};

struct batch_job {
    const GPtrArray *paths;
    double stride_seconds; /* between a video's frames; 0 for all of them */

    /* Optional. On the main thread, before any of a video's frames is processed. */
    bool (*begin_video)(void *context, const char *path, GError **error);
    /* On any thread. */
    void *(*process)(void *context, const struct batch_item *item, GError **error);
    /* On the main thread, in order. It takes ownership of the result. */
    void (*consume)(void *context, const struct batch_item *item);
    void *context;

    bool logs_progress; /* if standard error is not a terminal, prints a line now and then */
};

/* Returns how many files failed, in whole or in part. */
guint run_batch(struct batch_job job);
