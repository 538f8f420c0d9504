/*
 * The threads that decode and predict, and the bounded queues in front of them. A task that runs
 * alone uses every core, for latency. When tasks overlap each uses one core, for throughput.
 *
 * Each priority has its own threads and its own capacity, so a camera's frame never waits for a
 * client's task and is never rejected because of one. Client tasks also pause at
 * inference_queue_yield() while frames need the cores. Any thread may submit tasks.
 */
#pragma once

#include "base/error.h"
#include "base/stopwatch.h"

enum inference_priority { PRIORITY_CLIENT, PRIORITY_CAMERA, PRIORITY_COUNT };

struct inference_queue_config {
    int core_count;
    int batch_size;      /* the most images that the engine runs at once */
    int capacity;        /* tasks of one priority that may wait for a thread */
    gint64 memory_bytes; /* that the large tasks of one priority may use at once */
};

struct inference_task {
    /* Called on one of the queue's threads. */
    bool (*run)(void *context, GError **error);
    void *context;
    enum inference_priority priority;
    gint64 memory_bytes; /* an estimate of its peak */
};

struct inference_queue *inference_queue_new(struct inference_queue_config config);
/* Joins the threads. No task may be in progress. */
void inference_queue_free(struct inference_queue *queue);

/*
 * Blocks until the task has run, and returns its result. A full queue is ERROR_UNAVAILABLE,
 * immediately. A task waits for its memory, and is ERROR_TOO_LARGE if it can never have it.
 * `timing` may be NULL.
 */
bool inference_queue_run(struct inference_queue *queue, struct inference_task task,
                         struct timing *timing, GError **error);

/*
 * A client task calls this between units of work; the queue does before each one starts. It blocks
 * while frames need the cores, but only for a bounded time, so that clients cannot starve.
 */
void inference_queue_yield(struct inference_queue *queue);

/* The number of tasks that are waiting or running. */
int inference_queue_get_depth(struct inference_queue *queue);
