/* Receives an RTSP stream continuously, and decodes only when a frame is requested. */
#include "decoder/gop_decoder.h"
#include "decoder/inputs.h"
#include "decoder/log_monitor.h"
#include "decoder/network_guard.h"

enum {
    SOCKET_TIMEOUT_SECONDS = 10,
    FRAME_TIMEOUT_SECONDS = 60, /* cameras with a dynamic GOP can go this long between keyframes */
    MAX_CONSECUTIVE_FAILURES = 3,
    MAX_QUEUED_BYTES = 32 << 20,
};

struct stream_input {
    const struct open_request *request;
    AVFormatContext *format;
    gop_decoder *decoder; /* NULL before the first video packet */
    int stream_index;
    int suspect_packet_count; /* how many of the next video packets may lack data */
    bool is_closing;          /* TEARDOWN must not be interrupted */
};

static int should_interrupt(void *context)
{
    const struct stream_input *input = context;
    if (input->is_closing)
        return false;
    return channel_poll() == CHANNEL_CLOSED || channel_get_request_age() > FRAME_TIMEOUT_SECONDS;
}

static bool fail_with_status(int status, GError **error)
{
    if (!network_guard_check(error))
        return false;
    switch (status) {
    case AVERROR_HTTP_UNAUTHORIZED:
    case AVERROR_HTTP_FORBIDDEN:
        return fail(error, ERROR_UPSTREAM,
                    "the camera rejected the login; check its username and password");
    case AVERROR_HTTP_NOT_FOUND:
        return fail(error, ERROR_UPSTREAM, "the camera has no stream at this URL's path (404)");
    case AVERROR(ETIMEDOUT):
        return fail(error, ERROR_UPSTREAM, "the camera sent nothing for %d s",
                    SOCKET_TIMEOUT_SECONDS);
    case AVERROR_EXIT:
        return fail(error, ERROR_UPSTREAM, "the stream had no decodable video frame for %d s",
                    FRAME_TIMEOUT_SECONDS);
    case AVERROR_EOF: return fail(error, ERROR_UPSTREAM, "the camera closed the connection");
    case AVERROR(EIO):
        return fail(error, ERROR_UPSTREAM,
                    "the stream failed: the host name did not resolve, or the connection or its "
                    "TLS handshake broke off");
    case AVERROR_INVALIDDATA:
        return fail(error, ERROR_UPSTREAM,
                    "the reply is not an RTSP video stream; check the URL's port and path");
    default: return fail(error, ERROR_UPSTREAM, "the stream failed: %s", av_err2str(status));
    }
}

static bool open_stream(struct stream_input *input, GError **error)
{
    AVDictionary *options = NULL;
    /* Over TCP, media arrives on the one connection that network_guard.h has checked. */
    av_dict_set(&options, "rtsp_transport", "tcp", 0);
    av_dict_set(&options, "protocol_whitelist", "rtsp,rtsps,tcp,tls", 0);
    av_dict_set(&options, "tls_verify", "1", 0);
    av_dict_set(&options, "allowed_media_types", "video", 0);
    av_dict_set(&options, "user_agent", "firetower/" FIRETOWER_VERSION, 0);
    av_dict_set_int(&options, "timeout", (gint64)SOCKET_TIMEOUT_SECONDS * G_USEC_PER_SEC, 0);
    /* A relay can drop packets even over TCP, and FFmpeg notices only with a reorder queue. */
    av_dict_set_int(&options, "reorder_queue_size", 2, 0);
    input->format = avformat_alloc_context();
    input->format->interrupt_callback = (AVIOInterruptCB){should_interrupt, input};
    int status = avformat_open_input(&input->format, input->request->location,
                                     av_find_input_format("rtsp"), &options);
    av_dict_free(&options);
    return status >= 0 || fail_with_status(status, error);
}

/* Streams are chosen by their packets, because MPEG-TS over RTP announces none beforehand. */
static bool select_stream(struct stream_input *input, int stream_index, GError **error)
{
    const AVStream *stream = input->format->streams[stream_index];
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO)
        return true;
    input->stream_index = stream_index;
    input->decoder = gop_decoder_new(stream, input->request->max_megapixels, error);
    return input->decoder != NULL;
}

static void queue_packet(struct stream_input *input, AVPacket *packet)
{
    gop_decoder *decoder = input->decoder;
    /* The parser returns a frame when the next begins, so lost data belongs to one of the two. */
    if (log_monitor_take_event(LOG_EVENT_PACKET_LOSS))
        input->suspect_packet_count = 2;
    if (input->suspect_packet_count > 0) {
        input->suspect_packet_count--;
        packet->flags |= AV_PKT_FLAG_CORRUPT;
    }
    packet->opaque = GSIZE_TO_POINTER(g_get_real_time());
    /* While a frame is requested, the decoder may hold a frame that is about to be output. */
    bool starts_gop = packet->flags & AV_PKT_FLAG_KEY && !(packet->flags & AV_PKT_FLAG_CORRUPT);
    if ((starts_gop && channel_poll() != CHANNEL_FRAME_REQUESTED) ||
        gop_decoder_get_queued_bytes(decoder) > MAX_QUEUED_BYTES)
        gop_decoder_reset(decoder);
    gop_decoder_push(decoder, packet);
}

/* Sends the current GOP's keyframe if it is new, or else its latest frame, or waits for more. */
static bool answer_request(gop_decoder *decoder, GError **error)
{
    bool needs_latest = gop_decoder_has_output(decoder);
    const AVFrame *frame = gop_decoder_next_frame(decoder, error);
    while (frame && needs_latest) {
        const AVFrame *next = gop_decoder_next_frame(decoder, error);
        needs_latest = next != NULL;
        frame = next ? next : frame;
    }
    if (*error)
        return false;
    if (frame)
        return channel_send_frame(frame, (double)GPOINTER_TO_SIZE(frame->opaque) / G_USEC_PER_SEC,
                                  0, error);
    if (gop_decoder_get_failure_count(decoder) >= MAX_CONSECUTIVE_FAILURES)
        return fail(error, ERROR_UNPROCESSABLE,
                    "the stream is damaged: %d consecutive keyframes were incomplete or could not "
                    "be decoded",
                    MAX_CONSECUTIVE_FAILURES);
    return true;
}

static bool process_packet(struct stream_input *input, AVPacket *packet, GError **error)
{
    int status = should_interrupt(input) ? AVERROR_EXIT : av_read_frame(input->format, packet);
    if (status < 0)
        return fail_with_status(status, error);
    if (!input->decoder && !select_stream(input, packet->stream_index, error))
        return false;
    if (!input->decoder || packet->stream_index != input->stream_index)
        return true;
    bool is_keyframe = packet->flags & AV_PKT_FLAG_KEY;
    queue_packet(input, packet);
    if (is_keyframe && channel_poll() == CHANNEL_KEYFRAME_NOTICE_REQUESTED)
        channel_send_keyframe_notice();
    return channel_poll() != CHANNEL_FRAME_REQUESTED || answer_request(input->decoder, error);
}

bool serve_stream(const struct open_request *request, GError **error)
{
    struct stream_input input = {.request = request};
    if (!network_guard_configure(request->allowed_networks, request->tls_fingerprint, error) ||
        !open_stream(&input, error))
        return false;
    AVPacket *packet = av_packet_alloc();
    while (channel_poll() != CHANNEL_CLOSED && process_packet(&input, packet, error))
        av_packet_unref(packet);
    av_packet_free(&packet);
    g_clear_pointer(&input.decoder, gop_decoder_free);
    input.is_closing = true;
    avformat_close_input(&input.format);
    return !*error;
}
