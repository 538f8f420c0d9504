/*
 * A job's server-sent events. An event's id is "STEP-EPOCH": the step of the last point sent in
 * each series. The final event's id ends in "-end". A client that reconnects with Last-Event-ID
 * continues from there, and after the end gets the 204 that stops an EventSource.
 */
#include "api/resources.h"
#include "api/waiting.h"

enum { KEEPALIVE_SECONDS = 5 };
static const char END_SUFFIX[] = "-end";

struct event_stream {
    struct store *store;
    gint64 job_id;
    waiter waiter;
    struct metrics_after sent;
    job_record *last_job;
};

static void free_stream(void *pointer)
{
    g_autofree struct event_stream *stream = pointer;
    job_record_free(stream->last_job);
    waiter_clear(&stream->waiter);
}

static void append_event(GString *events, const char *name, const char *data,
                         const struct event_stream *stream, const char *id_suffix)
{
    g_string_append_printf(
        events, "event: %s\ndata: %s\nid: %" G_GINT64_FORMAT "-%" G_GINT64_FORMAT "%s\n\n", name,
        data, stream->sent.steps, stream->sent.epochs, id_suffix);
}

/* `last_step` points into `stream->sent`. */
static void append_points(GString *events, const char *name, const record_list *points,
                          const struct event_stream *stream, gint64 *last_step)
{
    for (guint i = 0; i < points->records->len; i++) {
        const struct record *point = record_list_get(points, i);
        *last_step = point->key;
        append_event(events, name, point->json, stream, "");
    }
}

static GBytes *read_next_events(void *pointer, GError **error)
{
    struct event_stream *stream = pointer;
    gint64 deadline = g_get_monotonic_time() + (gint64)KEEPALIVE_SECONDS * G_USEC_PER_SEC;
    stream->waiter.deadline = deadline;
    if (stream->last_job && job_is_finished(stream->last_job))
        return NULL;
    if (!waiter_next(&stream->waiter) && g_get_monotonic_time() < deadline)
        return NULL; /* the server is stopping, or the client has disconnected */

    /* The job is read first, so that no point can follow its final state. */
    g_autoptr(job_record) job = store_get_job(stream->store, stream->job_id, error);
    g_auto(job_metrics) metrics = {0};
    if (!job || !store_get_metrics(stream->store, stream->job_id, stream->sent, &metrics, error))
        return NULL;
    GString *events = g_string_new(NULL);
    append_points(events, "step", metrics.steps, stream, &stream->sent.steps);
    append_points(events, "epoch", metrics.epochs, stream, &stream->sent.epochs);
    if (!stream->last_job || !json_equal(job->description, stream->last_job->description)) {
        g_autofree char *text = json_dumps(job->description, JSON_COMPACT);
        append_event(events, "job", text, stream, job_is_finished(job) ? END_SUFFIX : "");
    }
    if (events->len == 0)
        g_string_append(events, ":\n\n"); /* only a write detects a lost connection */
    job_record_free(stream->last_job);
    stream->last_job = g_steal_pointer(&job);
    return g_string_free_to_bytes(events);
}

/* The router has checked the id's pattern. */
static struct metrics_after parse_event_id(const char *id)
{
    char *separator;
    gint64 steps = g_ascii_strtoll(id, &separator, 10);
    return (struct metrics_after){steps, g_ascii_strtoll(separator + 1, NULL, 10)};
}

bool follow_job(request *r, GError **error)
{
    gint64 job_id = get_integer_parameter(r, "id");
    g_autoptr(job_record) job = store_get_job(get_store(r), job_id, error);
    if (!job)
        return false;
    const char *last_id = get_string_parameter(r, "Last-Event-ID");
    if (last_id && g_str_has_suffix(last_id, END_SUFFIX) && job_is_finished(job))
        return true;

    struct event_stream *stream = g_new(struct event_stream, 1);
    *stream = (struct event_stream){get_store(r), job_id,
                                    .sent = parse_event_id(last_id ? last_id : "0-0")};
    if (!waiter_init(&stream->waiter, r, KEEPALIVE_SECONDS, error)) {
        free_stream(stream);
        return false;
    }
    return reply_stream(r, "text/event-stream",
                        (struct stream){read_next_events, free_stream, stream});
}
