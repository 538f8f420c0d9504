#include "inference/queue.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "base/units.h"
#include "nn/torch/tensors.h"

/* After two tasks overlap, use single-threaded inference for this long. */
static const gint64 THROUGHPUT_MODE_HOLD_USEC = G_USEC_PER_SEC / 4;

static const gint64 MAX_YIELD_USEC = G_USEC_PER_SEC;

/* The thread count already bounds the memory of smaller tasks, so they never wait for it. */
static const gint64 LARGE_TASK_BYTES = 32 * MEGABYTE;

/* Lives on the submitting thread's stack. One without `task.run` tells a thread to exit. */
struct queued_task {
    struct inference_queue *queue;
    struct inference_task task;
    GError **error;
    bool succeeded;
    gint64 queued_at; /* monotonic */
    struct timing timing;
    GAsyncQueue *completion;
};

/* Threads that take tasks from one FIFO. They start on first use. */
struct thread_group {
    GAsyncQueue *tasks;
    int thread_count, cores_per_thread;
    GPtrArray *threads;
};

struct lane {
    struct thread_group latency, throughput;
    int task_count; /* waiting or running */
    gint64 reserved_bytes;
};

struct inference_queue {
    struct inference_queue_config config;
    GMutex mutex; /* guards what follows, except each group's `tasks` */
    GCond task_finished;
    struct lane lanes[PRIORITY_COUNT];
    gint64 throughput_mode_until; /* monotonic */
};

void inference_queue_yield(struct inference_queue *queue)
{
    /* On many cores, a few frames get enough CPU time without pausing every client. */
    int busy_camera_count = MAX(queue->config.core_count / 2, 1);
    gint64 deadline = g_get_monotonic_time() + MAX_YIELD_USEC;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->mutex);
    while (queue->lanes[PRIORITY_CAMERA].task_count >= busy_camera_count)
        if (!g_cond_wait_until(&queue->task_finished, &queue->mutex, deadline))
            return;
}

static void execute_task(struct queued_task *queued)
{
    if (queued->task.priority == PRIORITY_CLIENT)
        inference_queue_yield(queued->queue);
    stopwatch_add(STAGE_QUEUE, queued->queued_at);
    gint64 start = g_get_monotonic_time();
    queued->succeeded = queued->task.run(queued->task.context, queued->error);
    stopwatch_add(STAGE_OTHER, start);
    queued->timing = stopwatch_take();
    for (enum stage stage = STAGE_DECODE; stage < STAGE_OTHER; stage++)
        queued->timing.seconds[STAGE_OTHER] -= queued->timing.seconds[stage];
}

static void *run_thread(void *pointer)
{
    const struct thread_group *group = pointer;
    shim_set_thread_count(group->cores_per_thread);
    for (;;) {
        struct queued_task *queued = g_async_queue_pop(group->tasks);
        if (!queued->task.run)
            return NULL;
        execute_task(queued);
        /* The submitter may release its reference before the push returns. */
        g_autoptr(GAsyncQueue) completion = g_async_queue_ref(queued->completion);
        g_async_queue_push(completion, queued);
    }
}

static struct thread_group create_group(int thread_count, int cores_per_thread)
{
    return (struct thread_group){g_async_queue_new(), thread_count, cores_per_thread,
                                 g_ptr_array_new()};
}

static void destroy_group(struct thread_group *group)
{
    struct queued_task exit_request = {0};
    for (guint i = 0; i < group->threads->len; i++)
        g_async_queue_push(group->tasks, &exit_request);
    for (guint i = 0; i < group->threads->len; i++)
        g_thread_join(group->threads->pdata[i]);
    g_ptr_array_unref(group->threads);
    g_async_queue_unref(group->tasks);
}

struct inference_queue *inference_queue_new(struct inference_queue_config config)
{
    struct inference_queue *queue = g_new0(struct inference_queue, 1);
    queue->config = config;
    for (struct lane *lane = queue->lanes; lane < queue->lanes + PRIORITY_COUNT; lane++) {
        lane->latency = create_group(1, config.core_count);
        /* Each image in a batch holds a thread, while the cores decode the next batch's images. */
        lane->throughput = create_group(config.core_count + config.batch_size - 1, 1);
    }
    return queue;
}

void inference_queue_free(struct inference_queue *queue)
{
    for (struct lane *lane = queue->lanes; lane < queue->lanes + PRIORITY_COUNT; lane++) {
        destroy_group(&lane->latency);
        destroy_group(&lane->throughput);
    }
    g_free(queue);
}

static int count_tasks(const struct inference_queue *queue)
{
    return queue->lanes[PRIORITY_CLIENT].task_count + queue->lanes[PRIORITY_CAMERA].task_count;
}

/* Returns the group that will run the task, or NULL if its lane is full. */
static struct thread_group *admit_task(struct inference_queue *queue,
                                       const struct queued_task *queued)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->mutex);
    struct lane *lane = &queue->lanes[queued->task.priority];
    if (lane->task_count >= queue->config.core_count + queue->config.capacity)
        return NULL;
    if (count_tasks(queue) > 0)
        queue->throughput_mode_until = g_get_monotonic_time() + THROUGHPUT_MODE_HOLD_USEC;
    lane->task_count++;
    bool runs_alone =
        queue->config.core_count > 1 && queued->queued_at >= queue->throughput_mode_until;
    struct thread_group *group = runs_alone ? &lane->latency : &lane->throughput;
    while ((int)group->threads->len < group->thread_count)
        g_ptr_array_add(group->threads, g_thread_new("predict", run_thread, group));
    return group;
}

/* Waits until the lane's other large tasks leave `size` bytes. */
static bool reserve_memory(struct inference_queue *queue, struct lane *lane, gint64 size,
                           GError **error)
{
    if (size > queue->config.memory_bytes)
        return fail(error, ERROR_TOO_LARGE,
                    "the image needs %d MB of memory, over the limit of %d MB (--max-decode-mb)",
                    (int)(size / MEGABYTE), (int)(queue->config.memory_bytes / MEGABYTE));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->mutex);
    while (lane->reserved_bytes + size > queue->config.memory_bytes ||
           !memory_is_available(lane->reserved_bytes + size + LARGE_TASK_BYTES)) {
        if (lane->reserved_bytes == 0)
            return fail(error, ERROR_TOO_LARGE,
                        "the image needs %d MB of memory, more than the server can allocate",
                        (int)(size / MEGABYTE));
        g_cond_wait(&queue->task_finished, &queue->mutex);
    }
    lane->reserved_bytes += size;
    return true;
}

static void release_task(struct inference_queue *queue, struct lane *lane, gint64 reserved_bytes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->mutex);
    lane->task_count--;
    lane->reserved_bytes -= reserved_bytes;
    g_cond_broadcast(&queue->task_finished);
}

bool inference_queue_run(struct inference_queue *queue, struct inference_task task,
                         struct timing *timing, GError **error)
{
    struct queued_task queued = {queue, task, error, .queued_at = g_get_monotonic_time()};
    struct thread_group *group = admit_task(queue, &queued);
    if (!group)
        return fail(error, ERROR_UNAVAILABLE,
                    "%d predictions are already waiting (--queue); try again",
                    queue->config.capacity);
    struct lane *lane = &queue->lanes[task.priority];
    gint64 reserved_bytes = task.memory_bytes > LARGE_TASK_BYTES ? task.memory_bytes : 0;
    if (reserved_bytes && !reserve_memory(queue, lane, reserved_bytes, error)) {
        release_task(queue, lane, 0);
        return false;
    }
    g_autoptr(GAsyncQueue) completion = queued.completion = g_async_queue_new();
    g_async_queue_push(group->tasks, &queued);
    g_async_queue_pop(completion);
    release_task(queue, lane, reserved_bytes);

    if (timing)
        *timing = queued.timing;
    for (enum stage stage = 0; stage < STAGE_COUNT && queued.succeeded; stage++)
        metrics_observe(HISTOGRAM_STAGES, queued.timing.seconds[stage], "stage=\"%s\"",
                        stage_names[stage]);
    return queued.succeeded;
}

int inference_queue_get_depth(struct inference_queue *queue)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue->mutex);
    return count_tasks(queue);
}
