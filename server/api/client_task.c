/* How a request's work runs on the inference queue. */
#include "api/resources.h"

/* A client that only half-closes looks disconnected too, so a short request is never cancelled. */
static const double MIN_CANCEL_AGE_SECONDS = 1;

static bool check_connected(const request *r, GError **error)
{
    return request_get_age_seconds(r) < MIN_CANCEL_AGE_SECONDS || !request_is_disconnected(r) ||
           fail(error, ERROR_CANCELLED, "the client closed its connection");
}

static bool yield_to_cameras(void *r, GError **error)
{
    inference_queue_yield(api_get_context(r)->queue);
    return check_connected(r, error);
}

struct yield_point get_yield_point(request *r)
{
    return (struct yield_point){yield_to_cameras, r};
}

struct client_task {
    const request *request;
    struct inference_task task;
};

static bool run_if_connected(void *context, GError **error)
{
    const struct client_task *client = context;
    return check_connected(client->request, error) && client->task.run(client->task.context, error);
}

bool run_client_task(request *r, struct inference_task task, struct timing *timing, GError **error)
{
    struct client_task client = {r, task};
    task.run = run_if_connected;
    task.context = &client;
    return inference_queue_run(api_get_context(r)->queue, task, timing, error);
}
