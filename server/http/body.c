#include "http/body.h"

#include "base/files.h"
#include "base/spool.h"

#include <glib/gstdio.h>
#define ZLIB_CONST
#include <zlib.h>

/* A body of up to SMALL_BODY_BYTES is always accepted; --max-connections bounds their sum. */
enum { SMALL_BODY_BYTES = 64 * 1024, LARGE_BODY_BYTES = 4 * MEGABYTE, FORM_OVERHEAD = 64 * 1024 };

struct body_pool {
    /* In multiples of --max-image-mb. Large bodies leave some capacity to the others. */
    int capacity, large_body_capacity;
    gint64 min_idle_usec; /* an upload that has been idle for this long can be evicted */
    GMutex mutex;
    gint64 reserved_bytes;
    GQueue uploads; /* the incomplete bodies */
};

/* Frames have their own pool, where even an upload that trickles yields to a new one. */
static struct body_pool client_pool = {8, 6, .min_idle_usec = (gint64)5 * G_USEC_PER_SEC};
static struct body_pool camera_pool = {4, 4, .min_idle_usec = 0};

static bool check_size(const struct settings *limits, enum body_kind kind, gint64 size,
                       GError **error)
{
    const struct {
        gint64 bytes;
        int value;
        const char *unit, *flag;
    } by_kind[] = {
        [BODY_NONE] = {limits->max_json_mb * MEGABYTE, limits->max_json_mb, "MB", "--max-json-mb"},
        [BODY_JSON] = {limits->max_json_mb * MEGABYTE, limits->max_json_mb, "MB", "--max-json-mb"},
        /* Base64 with line breaks adds two fifths. The image itself is measured later. */
        [BODY_IMAGE] = {limits->max_image_mb * MEGABYTE * 7 / 5 + FORM_OVERHEAD,
                        limits->max_image_mb, "MB", "--max-image-mb"},
        [BODY_MODEL] = {limits->max_model_mb * MEGABYTE, limits->max_model_mb, "MB",
                        "--max-model-mb"},
        [BODY_ARCHIVE] = {limits->max_archive_gb * GIGABYTE, limits->max_archive_gb, "GB",
                          "--max-archive-gb"},
    };
    return size <= by_kind[kind].bytes ||
           fail(error, ERROR_TOO_LARGE, "the body is over the limit of %d %s (%s)",
                by_kind[kind].value, by_kind[kind].unit, by_kind[kind].flag);
}

static bool check_spool_space(const struct body *body, gsize size, GError **error)
{
    struct data_directory directory = {body->limits->data, body->limits->reserve_mb};
    return check_disk_space(directory, size, error);
}

bool body_open(struct body *body, const struct settings *limits, const struct route *route,
               gint64 content_length, GError **error)
{
    *body = (struct body){.limits = limits, .kind = route->body, .descriptor = -1};
    if (!check_size(limits, body->kind, content_length, error))
        return false;
    if (body->kind == BODY_MODEL || body->kind == BODY_ARCHIVE) {
        if (check_spool_space(body, (gsize)content_length, error))
            body->descriptor = spool_open(limits->data, error);
        return body->descriptor >= 0;
    }
    body->memory = g_byte_array_sized_new((guint)MIN(content_length, MEGABYTE));
    body->pool = route->is_camera_frame ? &camera_pool : &client_pool;
    body->started_at = body->last_chunk_at = g_get_monotonic_time();
    body->link.data = body;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&body->pool->mutex);
    g_queue_push_tail_link(&body->pool->uploads, &body->link);
    return true;
}

/* The functions from here to reserve_memory() need the pool's mutex. */

static void unlink_upload(struct body *body)
{
    if (g_steal_pointer(&body->link.data))
        g_queue_unlink(&body->pool->uploads, &body->link);
}

static void release_memory(struct body *body)
{
    unlink_upload(body);
    g_clear_pointer(&body->memory, g_byte_array_unref);
    body->pool->reserved_bytes -= body->reserved_bytes;
    body->reserved_bytes = 0;
}

/* Evicts the other upload that has held the most memory for the longest. False if there is none. */
static bool evict_upload(const struct body *requester)
{
    gint64 now = g_get_monotonic_time();
    struct body *victim = NULL;
    double highest_cost = 0;
    for (GList *link = requester->pool->uploads.head; link; link = link->next) {
        struct body *upload = link->data;
        double cost = (double)upload->reserved_bytes * (double)(now - upload->started_at);
        bool is_idle = now - upload->last_chunk_at >= requester->pool->min_idle_usec;
        if (upload != requester && is_idle && cost > highest_cost) {
            victim = upload;
            highest_cost = cost;
        }
    }
    if (!victim)
        return false;
    release_memory(victim);
    victim->is_evicted = true;
    return true;
}

static bool check_not_evicted(const struct body *body, GError **error)
{
    return !body->is_evicted ||
           fail(error, ERROR_UNAVAILABLE,
                "the upload was too slow while others needed its memory; try again");
}

static bool reserve_memory(struct body *body, gsize size, GError **error)
{
    struct body_pool *pool = body->pool;
    gint64 body_bytes = body->reserved_bytes + (gint64)size;
    int capacity = body_bytes > LARGE_BODY_BYTES ? pool->large_body_capacity : pool->capacity;
    gint64 capacity_bytes = body->limits->max_image_mb * MEGABYTE * capacity;
    while (body_bytes > SMALL_BODY_BYTES && pool->reserved_bytes + (gint64)size > capacity_bytes)
        if (!evict_upload(body))
            return fail(error, ERROR_UNAVAILABLE,
                        "too many large bodies are arriving at once; try again");
    body->reserved_bytes = body_bytes;
    pool->reserved_bytes += (gint64)size;
    return true;
}

bool body_reserve(struct body *body, gsize size, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&body->pool->mutex);
    return reserve_memory(body, size, error);
}

bool body_append(struct body *body, const char *data, gsize size, GError **error)
{
    body->size += (gint64)size;
    if (!check_size(body->limits, body->kind, body->size, error))
        return false;
    if (!body->pool)
        return check_spool_space(body, size, error) &&
               spool_write(body->descriptor, data, size, error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&body->pool->mutex);
    if (!check_not_evicted(body, error) || !reserve_memory(body, size, error))
        return false;
    body->last_chunk_at = g_get_monotonic_time();
    g_byte_array_append(body->memory, (const guint8 *)data, (guint)size);
    return true;
}

bool body_finish(struct body *body, GError **error)
{
    if (!body->pool)
        return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&body->pool->mutex);
    unlink_upload(body);
    return check_not_evicted(body, error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(z_stream, inflateEnd)

bool body_decompress(struct body *body, GError **error)
{
    enum { DETECT_GZIP_OR_ZLIB = MAX_WBITS + 32, CHUNK_BYTES = 64 * 1024 };
    g_autoptr(GByteArray) compressed = g_steal_pointer(&body->memory);
    body->memory = g_byte_array_new();
    body->size = 0;
    g_auto(z_stream) stream = {.next_in = compressed->data, .avail_in = compressed->len};
    int status = inflateInit2(&stream, DETECT_GZIP_OR_ZLIB);
    while (status == Z_OK) {
        char chunk[CHUNK_BYTES];
        stream.next_out = (Bytef *)chunk;
        stream.avail_out = sizeof chunk;
        status = inflate(&stream, Z_NO_FLUSH);
        if (!body_append(body, chunk, sizeof chunk - stream.avail_out, error))
            return false;
    }
    return (status == Z_STREAM_END && stream.avail_in == 0) ||
           fail(error, ERROR_INVALID_ARGUMENT,
                "the body is not one complete stream in its Content-Encoding");
}

GBytes *body_get_bytes(struct body *body, GError **error)
{
    if (body->memory)
        body->bytes = g_byte_array_free_to_bytes(g_steal_pointer(&body->memory));
    else if (!body->bytes)
        body->bytes = spool_map(body->descriptor, error);
    return body->bytes;
}

void body_clear(struct body *body)
{
    g_clear_pointer(&body->bytes, g_bytes_unref);
    g_clear_fd(&body->descriptor, NULL);
    if (!body->pool)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&body->pool->mutex);
    release_memory(body);
}
