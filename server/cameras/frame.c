#include "cameras/frame.h"

#include "base/times.h"

enum { MAX_CLOCK_SKEW_SECONDS = 120 };

bool frame_check_time(const struct frame *frame, GError **error)
{
    gint64 skew_seconds = (frame->time - frame->received_at) / MILLISECONDS;
    return skew_seconds <= MAX_CLOCK_SKEW_SECONDS ||
           fail(error, ERROR_INVALID_ARGUMENT,
                "the frame's 'time' is %" G_GINT64_FORMAT " seconds in the future, over the limit "
                "of %d; correct the camera's clock or time zone, or omit 'time'",
                skew_seconds, MAX_CLOCK_SKEW_SECONDS);
}

static bool has_same_time_and_view(const struct frame *frame, const frame_record *record)
{
    return frame->time && record->reported_time == frame->time &&
           (!frame->view || g_str_equal(record->scene.view, frame->view));
}

bool frame_is_duplicate(const struct frame *frame, gint64 fingerprint, const GPtrArray *history)
{
    for (guint i = 0; i < history->len; i++) {
        const frame_record *record = history->pdata[i];
        if (has_same_time_and_view(frame, record) &&
            (!record->fingerprint || record->fingerprint == fingerprint))
            return true;
    }
    return false;
}

static const frame_record *find_latest_with_same_time(const struct frame *frame,
                                                      const GPtrArray *history)
{
    for (guint i = history->len; i-- > 0;)
        if (has_same_time_and_view(frame, history->pdata[i]))
            return history->pdata[i];
    return NULL;
}

frame_record *frame_create_record(const struct frame *frame, const camera_config *config,
                                  const GPtrArray *history)
{
    frame_record *record = frame_record_new(frame->time ? frame->time : frame->received_at);
    record->received_at = frame->received_at;
    const frame_record *previous = find_latest_with_same_time(frame, history);
    if (previous)
        record->time = previous->time + MAX(frame->received_at - previous->received_at, 1);
    while (history_find_time(history, record->time))
        record->time++;
    /* Frames that are uploaded in a burst were still captured `interval_seconds` apart. */
    record->is_time_estimated = (!frame->time || previous) && config->interval_seconds >= 1;
    return record;
}
