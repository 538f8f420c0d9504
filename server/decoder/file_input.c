/*
 * Reads one frame from each stride of a video file, and decodes only the GOPs that contain one. It
 * prefers a keyframe, which needs no other frame: at 29.97 frames a second, exact multiples of the
 * stride would drift through the GOP, and cost half of it on average.
 */
#include "decoder/gop_decoder.h"
#include "decoder/inputs.h"
#include "decoder/log_monitor.h"

#include <math.h>

/* No playlist formats, which would open other files or URLs. */
#define ALLOWED_DEMUXERS "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,h264,hevc"

/* Containers round timestamps, Matroska to a millisecond. */
static const double TIME_TOLERANCE_SECONDS = 0.001;
static const double TRUNCATION_TOLERANCE_SECONDS = 1;
/* It bounds the packets that are queued in search of a keyframe. */
static const double MAX_LOOKAHEAD_SECONDS = 10;

struct file_input {
    AVFormatContext *format;
    const AVStream *stream;
    gop_decoder *decoder;
    gint64 last_dts, timestamp_offset; /* in the stream's time base */
    double target_seconds;             /* the next frame to send is the first at or after this */
    double lookahead_seconds;          /* a keyframe this soon after the target replaces it */
    bool is_target_keyframe;
    double latest_keyframe_seconds;
    double latest_packet_seconds; /* of the video packets so far; infinite if one had no time */
    double end_seconds;           /* of all streams' packets so far */
    double frame_seconds;         /* of the last decoded frame */
    bool has_ended;
};

static bool open_file(struct file_input *input, const struct open_request *request, GError **error)
{
    AVDictionary *options = NULL;
    av_dict_set(&options, "protocol_whitelist", "file", 0);
    av_dict_set(&options, "format_whitelist", ALLOWED_DEMUXERS, 0);
    av_dict_set(&options, "codec_whitelist", ALLOWED_DECODERS, 0);
    g_autofree char *url = g_strconcat("file:", request->location, NULL);
    int status = avformat_open_input(&input->format, url, NULL, &options);
    av_dict_free(&options);
    if (status >= 0)
        status = avformat_find_stream_info(input->format, NULL);
    log_monitor_take_event(LOG_EVENT_CONCEALMENT); /* from probing, which decodes some frames */
    if (status == AVERROR_INVALIDDATA || status == AVERROR(EINVAL) || status == AVERROR_EOF)
        return fail(error, ERROR_UNSUPPORTED,
                    "the file is truncated, or is not an MP4, QuickTime, Matroska, AVI, MPEG, FLV, "
                    "H.264 or H.265 video");
    if (status < 0)
        return fail(error, ERROR_INVALID_ARGUMENT, "cannot read the video: %s", av_err2str(status));
    int index = av_find_best_stream(input->format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    if (index < 0)
        return fail(error, ERROR_UNSUPPORTED, "the file has no video stream");
    input->stream = input->format->streams[index];
    input->decoder = gop_decoder_new(input->stream, request->max_megapixels, error);
    return input->decoder != NULL;
}

static double convert_to_seconds(const AVStream *stream, gint64 timestamp)
{
    gint64 start = stream->start_time == AV_NOPTS_VALUE ? 0 : stream->start_time;
    return ((double)timestamp - (double)start) * av_q2d(stream->time_base);
}

/* Timestamps restart where recordings were concatenated, which would hide the later ones. */
static void make_timestamps_monotonic(struct file_input *input, AVPacket *packet)
{
    if (packet->dts == AV_NOPTS_VALUE)
        return;
    if (input->last_dts != AV_NOPTS_VALUE &&
        packet->dts + input->timestamp_offset < input->last_dts)
        input->timestamp_offset = input->last_dts + packet->duration - packet->dts;
    input->last_dts = packet->dts += input->timestamp_offset;
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts += input->timestamp_offset;
}

static bool has_queued_target(const struct file_input *input)
{
    bool is_final = input->is_target_keyframe || input->has_ended;
    double needed_seconds = input->target_seconds + (is_final ? 0 : input->lookahead_seconds);
    return input->latest_packet_seconds >= needed_seconds - TIME_TOLERANCE_SECONDS;
}

/* Whether the frames before a keyframe at `seconds` are not needed. */
static bool can_skip_to(const struct file_input *input, double seconds)
{
    return !input->is_target_keyframe &&
           seconds + TIME_TOLERANCE_SECONDS < input->target_seconds + input->lookahead_seconds;
}

static void prefer_latest_keyframe(struct file_input *input)
{
    double seconds = input->latest_keyframe_seconds;
    if (can_skip_to(input, seconds) && seconds + TIME_TOLERANCE_SECONDS >= input->target_seconds) {
        input->target_seconds = seconds;
        input->is_target_keyframe = true;
    }
}

static void queue_packet(struct file_input *input, AVPacket *packet)
{
    make_timestamps_monotonic(input, packet);
    double seconds =
        packet->pts == AV_NOPTS_VALUE ? INFINITY : convert_to_seconds(input->stream, packet->pts);
    if (packet->flags & AV_PKT_FLAG_KEY) {
        if (can_skip_to(input, seconds))
            gop_decoder_reset(input->decoder);
        input->latest_keyframe_seconds = seconds;
        prefer_latest_keyframe(input);
    }
    input->latest_packet_seconds = MAX(input->latest_packet_seconds, seconds);
    gop_decoder_push(input->decoder, packet);
}

static void update_end_time(struct file_input *input, const AVPacket *packet)
{
    gint64 timestamp = packet->pts == AV_NOPTS_VALUE ? packet->dts : packet->pts;
    double time_base = av_q2d(input->format->streams[packet->stream_index]->time_base);
    if (timestamp != AV_NOPTS_VALUE)
        input->end_seconds =
            MAX(input->end_seconds, ((double)timestamp + (double)packet->duration) * time_base);
}

/* Queues at least one video packet, and continues until the target is among them. */
static bool read_packets(struct file_input *input, GError **error)
{
    AVPacket *packet = av_packet_alloc();
    int status = 0;
    bool is_done = false;
    while (!is_done && (status = av_read_frame(input->format, packet)) >= 0) {
        update_end_time(input, packet);
        if (packet->stream_index == input->stream->index) {
            queue_packet(input, packet);
            is_done = has_queued_target(input);
        }
        av_packet_unref(packet);
        channel_poll();
    }
    av_packet_free(&packet);
    if (status >= 0)
        return true;
    if (status != AVERROR_EOF && status != AVERROR_INVALIDDATA)
        return fail(error, ERROR_INVALID_ARGUMENT, "cannot read the video after %.1f s: %s",
                    input->end_seconds, av_err2str(status));
    input->has_ended = true;
    if (!has_queued_target(input))
        gop_decoder_reset(input->decoder);
    gop_decoder_push_end(input->decoder);
    return true;
}

/* Raw H.264 and H.265 files have a frame rate and no timestamps. */
static double get_frame_seconds(const struct file_input *input, const AVFrame *frame)
{
    if (frame->pts != AV_NOPTS_VALUE)
        return convert_to_seconds(input->stream, frame->pts);
    if (isnan(input->frame_seconds))
        return 0;
    AVRational rate = av_guess_frame_rate(input->format, (AVStream *)input->stream, NULL);
    return input->frame_seconds + (rate.num > 0 ? av_q2d(av_inv_q(rate)) : 1.0 / 25);
}

static bool check_complete(const struct file_input *input, GError **error)
{
    const AVFormatContext *format = input->format;
    double duration = (double)format->duration / AV_TIME_BASE;
    if (format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
        input->end_seconds < duration - TRUNCATION_TOLERANCE_SECONDS)
        return fail(error, ERROR_INVALID_ARGUMENT, "the video is truncated at %.1f s of %.1f s",
                    input->end_seconds, duration);
    if (isnan(input->frame_seconds))
        return fail(error, ERROR_INVALID_ARGUMENT, "the video has no intact frame");
    return true;
}

static double get_file_fraction(const struct file_input *input, double seconds)
{
    const AVFormatContext *format = input->format;
    double fraction = format->duration > 0
                          ? seconds * AV_TIME_BASE / (double)format->duration
                          : (double)avio_tell(format->pb) / (double)avio_size(format->pb);
    return fmin(fmax(fraction, 0), 1);
}

/* To the start of the stride after that of the last decoded frame. */
static void advance_target(struct file_input *input, double stride_seconds)
{
    double stride_index = floor((input->frame_seconds + TIME_TOLERANCE_SECONDS) / stride_seconds);
    input->target_seconds = (stride_index + 1) * stride_seconds;
    input->is_target_keyframe = false;
    prefer_latest_keyframe(input);
}

static bool send_frames(struct file_input *input, double stride_seconds, GError **error)
{
    while (channel_wait_for_request()) {
        const AVFrame *frame = NULL;
        if (has_queued_target(input))
            frame = gop_decoder_next_frame(input->decoder, error);
        if (*error)
            return false;
        if (!frame) {
            if (input->has_ended)
                return check_complete(input, error);
            if (!read_packets(input, error))
                return false;
            continue;
        }
        double seconds = input->frame_seconds = get_frame_seconds(input, frame);
        if (seconds + TIME_TOLERANCE_SECONDS < input->target_seconds)
            continue;
        if (!channel_send_frame(frame, seconds, get_file_fraction(input, seconds), error))
            return false;
        if (stride_seconds > 0)
            advance_target(input, stride_seconds);
    }
    return true;
}

bool serve_file(const struct open_request *request, GError **error)
{
    struct file_input input = {.last_dts = AV_NOPTS_VALUE,
                               .lookahead_seconds =
                                   MIN(request->stride_seconds, MAX_LOOKAHEAD_SECONDS),
                               .latest_keyframe_seconds = -INFINITY,
                               .latest_packet_seconds = -INFINITY,
                               .frame_seconds = NAN};
    bool has_succeeded =
        open_file(&input, request, error) && send_frames(&input, request->stride_seconds, error);
    g_clear_pointer(&input.decoder, gop_decoder_free);
    avformat_close_input(&input.format);
    return has_succeeded;
}
