#include "commands/batch.h"

#include "base/files.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "vision/video.h"

#include <glib/gstdio.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* A chunk ends at either limit: its input bytes are a photo's file, or a frame's pixels. */
enum { ITEMS_PER_THREAD = 16, BYTES_PER_THREAD = 16 * MEGABYTE };
enum { BAR_WIDTH = 30, LOG_INTERVAL_SECONDS = 10 };

struct batch {
    struct batch_job job;
    GArray *chunk; /* of struct batch_item */
    gint64 chunk_bytes;
    const char *last_failed_path;
    guint failure_count;

    /* Progress is measured in file bytes, which suit a mix of photos and videos. */
    double total_bytes, queued_bytes;
    gint64 item_count, start_time, last_log_time;
    bool is_terminal;
};

static gint64 get_file_size(const char *path)
{
    GStatBuf status;
    return g_stat(path, &status) == 0 ? status.st_size : 0;
}

static void show_progress(struct batch *batch)
{
    double fraction = batch->queued_bytes / batch->total_bytes;
    gint64 now = g_get_monotonic_time();
    bool is_log_due = batch->job.logs_progress &&
                      (!batch->last_log_time ||
                       now - batch->last_log_time >= (gint64)LOG_INTERVAL_SECONDS * G_USEC_PER_SEC);
    if (!(fraction > 0 && fraction < 1) || !(batch->is_terminal || is_log_due))
        return;
    batch->last_log_time = now;
    double elapsed_seconds = (double)(now - batch->start_time) / G_USEC_PER_SEC;
    g_autofree char *bar = g_strnfill((gsize)(BAR_WIDTH * fraction), '#');
    fprintf(stderr, "[%-*s] %.0f%%, %.1f images a second, %.0f s left%s", BAR_WIDTH, bar,
            floor(100 * fraction), (double)batch->item_count / elapsed_seconds,
            elapsed_seconds * (1 - fraction) / fraction, batch->is_terminal ? "" : "\n");
}

static bool process_item(void *context, guint index, G_GNUC_UNUSED GError **unused)
{
    struct batch *batch = context;
    struct batch_item *item = &g_array_index(batch->chunk, struct batch_item, index);
    if (!item->error && !item->pixels)
        item->file = read_file(item->path, &item->error);
    if (!item->error)
        item->result = batch->job.process(batch->job.context, item, &item->error);
    g_clear_pointer(&item->file, g_bytes_unref);
    g_clear_pointer(&item->pixels, image_free);
    return true;
}

static void flush_chunk(struct batch *batch)
{
    if (!batch->chunk->len)
        return;
    if (batch->chunk->len == 1) /* it may have all the threads */
        process_item(batch, 0, NULL);
    else
        parallel_for(batch->chunk->len, process_item, batch, NULL);
    if (batch->is_terminal)
        fputs("\r\033[K", stderr);
    for (guint i = 0; i < batch->chunk->len; i++) {
        struct batch_item *item = &g_array_index(batch->chunk, struct batch_item, i);
        if (item->error && item->path != batch->last_failed_path) {
            batch->last_failed_path = item->path;
            batch->failure_count++;
        }
        batch->job.consume(batch->job.context, item);
        g_clear_error(&item->error);
    }
    fflush(stdout);
    batch->item_count += batch->chunk->len;
    g_array_set_size(batch->chunk, 0);
    batch->chunk_bytes = 0;
    show_progress(batch);
}

static void enqueue_item(struct batch *batch, struct batch_item item, gint64 bytes)
{
    g_array_append_val(batch->chunk, item);
    batch->chunk_bytes += bytes;
    guint thread_count = (guint)settings.threads;
    bool is_full = batch->chunk->len >= thread_count * ITEMS_PER_THREAD ||
                   batch->chunk_bytes >= (gint64)thread_count * BYTES_PER_THREAD;
    if (is_full && batch->chunk->len % thread_count == 0) /* so that no thread is left idle */
        flush_chunk(batch);
}

static bool enqueue_frames(struct batch *batch, const char *path, GError **error)
{
    g_autoptr(video_reader) reader = video_open_file(path, batch->job.stride_seconds, error);
    if (!reader)
        return false;
    double start_bytes = batch->queued_bytes, size = (double)get_file_size(path);
    for (struct video_frame frame; video_read_frame(reader, &frame, error);) {
        gint64 damaged_count = video_get_damaged_count(reader);
        if (!frame.pixels)
            return !damaged_count ||
                   fail(error, ERROR_INVALID_ARGUMENT,
                        "%" G_GINT64_FORMAT " damaged frames were not examined", damaged_count);
        batch->queued_bytes = start_bytes + size * frame.file_fraction;
        enqueue_item(
            batch,
            (struct batch_item){.path = path, .seconds = frame.seconds, .pixels = frame.pixels},
            (gint64)frame.pixels->width * frame.pixels->height * 3);
    }
    return false;
}

static void enqueue_video(struct batch *batch, const char *path)
{
    struct batch_item failure = {.path = path, .seconds = NAN};
    if (batch->job.begin_video) {
        flush_chunk(batch);
        /* The frames are examined even if this fails. */
        if (!batch->job.begin_video(batch->job.context, path, &failure.error))
            enqueue_item(batch, failure, 0);
        failure.error = NULL;
    }
    if (!enqueue_frames(batch, path, &failure.error))
        enqueue_item(batch, failure, 0);
}

guint run_batch(struct batch_job job)
{
    g_autoptr(GArray) chunk = g_array_new(FALSE, FALSE, sizeof(struct batch_item));
    struct batch batch = {.job = job,
                          .chunk = chunk,
                          .start_time = g_get_monotonic_time(),
                          .is_terminal = isatty(STDERR_FILENO)};
    for (guint i = 0; i < job.paths->len; i++)
        batch.total_bytes += (double)get_file_size(job.paths->pdata[i]);
    for (guint i = 0; i < job.paths->len; i++) {
        const char *path = job.paths->pdata[i];
        gint64 size = get_file_size(path);
        double end_bytes = batch.queued_bytes + (double)size;
        if (video_has_known_extension(path)) {
            enqueue_video(&batch, path);
            batch.queued_bytes = end_bytes;
        } else {
            batch.queued_bytes = end_bytes;
            enqueue_item(&batch, (struct batch_item){.path = path, .seconds = NAN}, size);
        }
    }
    flush_chunk(&batch);
    if (batch.is_terminal)
        fputs("\r\033[K", stderr);
    return batch.failure_count;
}
