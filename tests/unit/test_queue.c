#include "inference/queue.h"

#include "unit.h"

#include <stdatomic.h>

enum { MEMORY_BYTES = 100 * 1000 * 1000 };

/* A task that is submitted from its own thread, and runs until the test releases it. */
struct blocked_task {
    struct inference_queue *queue;
    struct inference_task task;
    GThread *submitter;
    atomic_bool has_started, is_released;
};

#define WAIT_UNTIL(condition)                                                                      \
    for (int attempt = 0; !(condition); attempt++) {                                               \
        assert_true(attempt < 60000);                                                              \
        g_usleep(1000);                                                                            \
    }

static bool run_until_released(void *context, G_GNUC_UNUSED GError **error)
{
    struct blocked_task *blocked = context;
    blocked->has_started = true;
    while (!blocked->is_released)
        g_usleep(1000);
    return true;
}

static void *submit_task(void *context)
{
    struct blocked_task *blocked = context;
    return GINT_TO_POINTER(inference_queue_run(blocked->queue, blocked->task, NULL, NULL));
}

/* Returns once the queue has admitted the task. */
static void start_task(struct blocked_task *blocked, struct inference_queue *queue,
                       struct inference_task task)
{
    int depth = inference_queue_get_depth(queue);
    task.run = run_until_released;
    task.context = blocked;
    *blocked = (struct blocked_task){.queue = queue, .task = task};
    blocked->submitter = g_thread_new("submitter", submit_task, blocked);
    WAIT_UNTIL(inference_queue_get_depth(queue) > depth)
}

static void finish_task(struct blocked_task *blocked)
{
    blocked->is_released = true;
    assert_non_null(g_thread_join(blocked->submitter));
}

static struct inference_queue *create_queue(int core_count, int capacity)
{
    return inference_queue_new((struct inference_queue_config){.core_count = core_count,
                                                               .batch_size = 1,
                                                               .capacity = capacity,
                                                               .memory_bytes = MEMORY_BYTES});
}

static bool increment_counter(void *counter, G_GNUC_UNUSED GError **error)
{
    ++*(int *)counter;
    return true;
}

static bool fail_with_conflict(G_GNUC_UNUSED void *unused, GError **error)
{
    return (fail)(error, ERROR_CONFLICT, "the task failed"); /* cmocka has a macro of this name */
}

TEST(a_task_returns_its_error_and_frees_its_slot)
{
    struct inference_queue *queue = create_queue(2, 1);
    g_autoptr(GError) error = NULL;
    struct inference_task task = {.run = fail_with_conflict};
    assert_false(inference_queue_run(queue, task, NULL, &error));
    assert_int_equal(error_get_code(error), ERROR_CONFLICT);
    assert_int_equal(inference_queue_get_depth(queue), 0);
    inference_queue_free(queue);
}

TEST(a_full_client_lane_rejects_clients_and_still_runs_cameras)
{
    struct inference_queue *queue = create_queue(1, 1);
    struct blocked_task running, waiting;
    start_task(&running, queue, (struct inference_task){0});
    WAIT_UNTIL(running.has_started)
    start_task(&waiting, queue, (struct inference_task){0});

    int run_count = 0;
    g_autoptr(GError) error = NULL;
    struct inference_task task = {.run = increment_counter, .context = &run_count};
    assert_false(inference_queue_run(queue, task, NULL, &error));
    assert_int_equal(error_get_code(error), ERROR_UNAVAILABLE);
    task.priority = PRIORITY_CAMERA;
    assert_true(inference_queue_run(queue, task, NULL, NULL));
    assert_int_equal(run_count, 1);
    assert_false(waiting.has_started);

    finish_task(&running);
    finish_task(&waiting);
    inference_queue_free(queue);
}

TEST(a_client_task_yields_to_a_frame_but_not_indefinitely)
{
    struct inference_queue *queue = create_queue(2, 1);
    struct blocked_task frame;
    start_task(&frame, queue, (struct inference_task){.priority = PRIORITY_CAMERA});
    int run_count = 0;
    struct timing timing;
    struct inference_task task = {.run = increment_counter, .context = &run_count};
    assert_true(inference_queue_run(queue, task, &timing, NULL));
    assert_true(timing.seconds[STAGE_QUEUE] >= 1);
    finish_task(&frame);
    inference_queue_free(queue);
}

TEST(large_tasks_wait_for_memory_while_small_ones_run)
{
    struct inference_queue *queue = create_queue(4, 1);
    struct blocked_task first, second;
    start_task(&first, queue, (struct inference_task){.memory_bytes = MEMORY_BYTES});
    WAIT_UNTIL(first.has_started)
    start_task(&second, queue, (struct inference_task){.memory_bytes = MEMORY_BYTES / 2});

    int run_count = 0;
    struct inference_task task = {increment_counter, &run_count, .memory_bytes = 1000};
    assert_true(inference_queue_run(queue, task, NULL, NULL));
    g_autoptr(GError) error = NULL;
    task.memory_bytes = MEMORY_BYTES + 1;
    assert_false(inference_queue_run(queue, task, NULL, &error));
    assert_int_equal(error_get_code(error), ERROR_TOO_LARGE);
    assert_false(second.has_started);

    finish_task(&first);
    finish_task(&second);
    inference_queue_free(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_returns_its_error_and_frees_its_slot),
        cmocka_unit_test(a_full_client_lane_rejects_clients_and_still_runs_cameras),
        cmocka_unit_test(a_client_task_yields_to_a_frame_but_not_indefinitely),
        cmocka_unit_test(large_tasks_wait_for_memory_while_small_ones_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
