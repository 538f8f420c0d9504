#include "decoder/channel.h"

#include "decoder/rgb.h"
#include "vision/video_protocol.h"

#include <poll.h>
#include <unistd.h>

enum { HEARTBEAT_INTERVAL_USEC = G_USEC_PER_SEC, WATCHDOG_DELAY_USEC = 2 * G_USEC_PER_SEC };

static struct {
    enum channel_state state;
    gint64 request_time, heartbeat_time; /* monotonic */
    gint64 damaged_count;
} channel;

static void *run_watchdog(G_GNUC_UNUSED void *unused)
{
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLRDHUP}, 1, -1));
    g_usleep(WATCHDOG_DELAY_USEC);
    _exit(EXIT_FAILURE);
}

bool channel_open(struct open_request *request)
{
    guint32 size;
    if (!video_socket_receive(STDIN_FILENO, &size, sizeof size))
        return false;
    g_autofree void *data = g_malloc(size);
    if (!video_socket_receive(STDIN_FILENO, data, size))
        return false;
    g_autoptr(GVariant) message = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(VIDEO_OPEN_TYPE), data, size, FALSE, NULL, NULL));
    g_variant_get(message, VIDEO_OPEN_FORMAT, &request->is_stream, &request->location,
                  &request->tls_fingerprint, &request->allowed_networks, &request->stride_seconds,
                  &request->max_megapixels);
    if (!*request->tls_fingerprint)
        g_clear_pointer(&request->tls_fingerprint, g_free);
    g_thread_unref(g_thread_new("watchdog", run_watchdog, NULL));
    return true;
}

static void send_reply(struct video_reply reply)
{
    reply.damaged_count = channel.damaged_count;
    channel.heartbeat_time = g_get_monotonic_time();
    video_socket_send(STDIN_FILENO, &reply, sizeof reply);
}

static void receive_request(void)
{
    guint8 request;
    if (!video_socket_receive(STDIN_FILENO, &request, sizeof request))
        channel.state = CHANNEL_CLOSED;
    else if (request == VIDEO_REQUEST_FRAME)
        channel.state = CHANNEL_FRAME_REQUESTED;
    else
        channel.state = CHANNEL_KEYFRAME_NOTICE_REQUESTED;
    channel.request_time = channel.heartbeat_time = g_get_monotonic_time();
}

static bool has_pending_request(void)
{
    return channel.state != CHANNEL_IDLE && channel.state != CHANNEL_CLOSED;
}

enum channel_state channel_poll(void)
{
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0)
        receive_request();
    if (has_pending_request() &&
        g_get_monotonic_time() - channel.heartbeat_time > HEARTBEAT_INTERVAL_USEC)
        send_reply((struct video_reply){.kind = VIDEO_REPLY_HEARTBEAT});
    return channel.state;
}

bool channel_wait_for_request(void)
{
    if (channel.state == CHANNEL_IDLE)
        receive_request();
    return channel.state == CHANNEL_FRAME_REQUESTED;
}

double channel_get_request_age(void)
{
    if (!has_pending_request())
        return 0;
    return (double)(g_get_monotonic_time() - channel.request_time) / G_USEC_PER_SEC;
}

void channel_count_damaged_frame(void)
{
    channel.damaged_count++;
}

void channel_send_keyframe_notice(void)
{
    send_reply((struct video_reply){.kind = VIDEO_REPLY_KEYFRAME_NOTICE});
    channel.state = CHANNEL_IDLE;
}

bool channel_send_frame(const AVFrame *frame, double seconds, double file_fraction, GError **error)
{
    AVFrame *rgb = rgb_convert_frame(frame, error);
    if (!rgb)
        return false;
    send_reply((struct video_reply){.kind = VIDEO_REPLY_FRAME,
                                    .width = rgb->width,
                                    .height = rgb->height,
                                    .orientation = rgb_get_orientation(frame),
                                    .seconds = seconds,
                                    .file_fraction = file_fraction});
    for (int y = 0; y < rgb->height; y++)
        video_socket_send(STDIN_FILENO, rgb->data[0] + (gsize)y * rgb->linesize[0],
                          (gsize)3 * rgb->width);
    av_frame_free(&rgb);
    channel.state = CHANNEL_IDLE;
    return true;
}

void channel_send_result(const GError *error)
{
    struct video_reply reply = {.kind = error ? VIDEO_REPLY_ERROR : VIDEO_REPLY_END};
    if (error) {
        reply.error_code = error_get_code(error);
        g_strlcpy(reply.error_message, error->message, sizeof reply.error_message);
    }
    send_reply(reply);
}
