#include "decoder/gop_decoder.h"

#include "decoder/channel.h"
#include "decoder/coverage.h"
#include "decoder/hevc_verifier.h"
#include "decoder/log_monitor.h"

#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>

struct gop_decoder {
    AVCodecContext *codec;
    int max_megapixels;
    GQueue packets; /* of AVPacket */
    gsize queued_bytes;
    bool has_ended;

    bool needs_keyframe, is_after_damage, has_output;
    gint64 keyframe_pts; /* of the keyframe at which decoding last resumed */
    int failure_count;
    AVFrame *received, *output;

    /* H.264 and H.265 only: see coverage.h. */
    bool checks_coverage;
    AVFrame *last_allocated;
    int allocation_count;    /* during the current packet */
    hevc_verifier *verifier; /* NULL for other codecs */
};

static int allocate_marked_frame(AVCodecContext *codec, AVFrame *frame, int flags)
{
    gop_decoder *decoder = codec->opaque;
    int status = avcodec_default_get_buffer2(codec, frame, flags);
    if (status < 0)
        return status;
    coverage_write_markers(frame);
    decoder->allocation_count++;
    return av_frame_replace(decoder->last_allocated, frame);
}

static void configure_codec(gop_decoder *decoder)
{
    AVCodecContext *codec = decoder->codec;
    codec->opaque = decoder;
    codec->thread_count = 1; /* a packet is then fully decoded when the call returns */
    codec->flags |= AV_CODEC_FLAG_COPY_OPAQUE;
    codec->export_side_data |= AV_CODEC_EXPORT_DATA_FILM_GRAIN; /* which leaves it unapplied */
    codec->max_pixels = MIN((gint64)decoder->max_megapixels * 1000 * 1000, G_MAXINT);
    codec->apply_cropping = 0;
    decoder->checks_coverage =
        codec->codec_id == AV_CODEC_ID_H264 || codec->codec_id == AV_CODEC_ID_HEVC;
    if (decoder->checks_coverage) {
        /* AV_EF_EXPLODE would also reject the malformed SEI messages that many cameras send. */
        codec->get_buffer2 = allocate_marked_frame;
    } else {
        codec->err_recognition |= AV_EF_EXPLODE;
    }
}

/* FFmpeg enforces `max_pixels` before it allocates, but its error code does not name the cause. */
static bool check_frame_size(const gop_decoder *decoder, GError **error)
{
    const AVCodecContext *codec = decoder->codec;
    if ((gint64)codec->width * codec->height <= codec->max_pixels)
        return true;
    return fail(error, ERROR_TOO_LARGE,
                "the video is %dx%d, over the limit of %d megapixels (--max-megapixels)",
                codec->width, codec->height, decoder->max_megapixels);
}

gop_decoder *gop_decoder_new(const AVStream *stream, int max_megapixels, GError **error)
{
    const AVCodec *implementation = avcodec_find_decoder(stream->codecpar->codec_id);
    if (!implementation || av_match_list(implementation->name, ALLOWED_DECODERS, ',') <= 0)
        return fail_null(error, ERROR_UNSUPPORTED,
                         "the video codec '%s' is not supported; use H.264 or H.265",
                         avcodec_get_name(stream->codecpar->codec_id));
    g_autoptr(gop_decoder) decoder = g_new(gop_decoder, 1);
    *decoder = (gop_decoder){.codec = avcodec_alloc_context3(implementation),
                             .max_megapixels = max_megapixels,
                             .needs_keyframe = true,
                             .received = av_frame_alloc(),
                             .output = av_frame_alloc(),
                             .last_allocated = av_frame_alloc()};
    avcodec_parameters_to_context(decoder->codec, stream->codecpar);
    decoder->codec->pkt_timebase = stream->time_base;
    configure_codec(decoder);
    if (!check_frame_size(decoder, error))
        return NULL;
    int status = avcodec_open2(decoder->codec, implementation, NULL);
    if (status >= 0 && implementation->id == AV_CODEC_ID_HEVC) {
        decoder->verifier = hevc_verifier_new(decoder->codec);
        status = decoder->verifier ? 0 : AVERROR_INVALIDDATA;
    }
    if (status < 0)
        return fail_null(error, ERROR_UNPROCESSABLE, "cannot open the %s decoder: %s",
                         implementation->name, av_err2str(status));
    return g_steal_pointer(&decoder);
}

static void free_packet(void *pointer)
{
    AVPacket *packet = pointer;
    av_packet_free(&packet);
}

void gop_decoder_free(gop_decoder *decoder)
{
    g_queue_clear_full(&decoder->packets, free_packet);
    av_frame_free(&decoder->received);
    av_frame_free(&decoder->output);
    av_frame_free(&decoder->last_allocated);
    g_clear_pointer(&decoder->verifier, hevc_verifier_free);
    avcodec_free_context(&decoder->codec);
    g_free(decoder);
}

void gop_decoder_push(gop_decoder *decoder, AVPacket *packet)
{
    AVPacket *queued = av_packet_alloc();
    av_packet_move_ref(queued, packet);
    decoder->queued_bytes += (gsize)queued->size;
    g_queue_push_tail(&decoder->packets, queued);
}

void gop_decoder_push_end(gop_decoder *decoder)
{
    decoder->has_ended = true;
}

static void flush_codec(gop_decoder *decoder)
{
    avcodec_flush_buffers(decoder->codec);
    if (decoder->verifier)
        hevc_verifier_flush(decoder->verifier);
    av_frame_unref(decoder->last_allocated);
    decoder->needs_keyframe = true;
    decoder->has_output = false;
}

void gop_decoder_reset(gop_decoder *decoder)
{
    g_queue_clear_full(&decoder->packets, free_packet);
    decoder->queued_bytes = 0;
    decoder->is_after_damage = false;
    flush_codec(decoder);
}

static void record_damage(gop_decoder *decoder)
{
    channel_count_damaged_frame();
    decoder->failure_count++;
    decoder->is_after_damage = true;
    flush_codec(decoder);
}

static bool send_to_codec(gop_decoder *decoder, const AVPacket *packet)
{
    if (decoder->verifier)
        hevc_verifier_send_packet(decoder->verifier, packet);
    return avcodec_send_packet(decoder->codec, packet) >= 0;
}

/* Returns false if the packet, or the frame before it in decoding order, is damaged. */
static bool decode_packet(gop_decoder *decoder, const AVPacket *packet)
{
    if (packet->flags & AV_PKT_FLAG_CORRUPT)
        return false;
    /*
     * A B-frame is output before the frame that it is predicted from, so that one is checked here.
     * Its coverage check waits for the next allocation, because a packet may hold only one field.
     */
    AVFrame *previous = av_frame_clone(decoder->last_allocated);
    decoder->allocation_count = 0;
    bool is_intact = send_to_codec(decoder, packet);
    if (log_monitor_take_event(LOG_EVENT_CONCEALMENT))
        is_intact = false;
    if (previous && decoder->allocation_count > 0 && !coverage_is_complete(previous))
        is_intact = false;
    av_frame_free(&previous);
    /* Further allocations substitute for missing reference frames, as at the start of open GOPs. */
    return is_intact && (decoder->allocation_count <= 1 || !decoder->has_output);
}

static bool should_skip_packet(gop_decoder *decoder, const AVPacket *packet)
{
    if (decoder->needs_keyframe && packet->flags & AV_PKT_FLAG_KEY) {
        decoder->needs_keyframe = decoder->is_after_damage = false;
        decoder->keyframe_pts = packet->pts;
    }
    if (decoder->is_after_damage)
        channel_count_damaged_frame();
    /* In an open GOP, frames displayed before the keyframe refer to the previous GOP. */
    bool is_leading = packet->pts != AV_NOPTS_VALUE && packet->pts < decoder->keyframe_pts;
    return decoder->needs_keyframe || (is_leading && !decoder->has_output);
}

/* Returns false if there is nothing left to send. */
static bool send_next_packet(gop_decoder *decoder)
{
    AVPacket *packet = g_queue_pop_head(&decoder->packets);
    if (!packet)
        return decoder->has_ended && send_to_codec(decoder, NULL);
    decoder->queued_bytes -= (gsize)packet->size;
    if (!should_skip_packet(decoder, packet) && !decode_packet(decoder, packet))
        record_damage(decoder);
    av_packet_free(&packet);
    return true;
}

static bool is_frame_intact(const gop_decoder *decoder, const AVFrame *frame)
{
    if (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT)
        return false;
    if (decoder->verifier && !hevc_verifier_confirm_frame(decoder->verifier, frame))
        return false;
    return !decoder->checks_coverage || coverage_is_complete(frame);
}

const AVFrame *gop_decoder_next_frame(gop_decoder *decoder, GError **error)
{
    while (check_frame_size(decoder, error) && channel_poll() != CHANNEL_CLOSED) {
        int status = avcodec_receive_frame(decoder->codec, decoder->received);
        if (status == AVERROR_EOF)
            return NULL;
        if (status == AVERROR(EAGAIN)) {
            if (!send_next_packet(decoder))
                return NULL;
        } else if (status < 0 || !is_frame_intact(decoder, decoder->received)) {
            record_damage(decoder);
        } else {
            av_frame_unref(decoder->output);
            av_frame_move_ref(decoder->output, decoder->received);
            av_frame_apply_cropping(decoder->output, AV_FRAME_CROP_UNALIGNED);
            decoder->has_output = true;
            decoder->failure_count = 0;
            return decoder->output;
        }
    }
    return NULL;
}

bool gop_decoder_has_output(const gop_decoder *decoder)
{
    return decoder->has_output;
}

gsize gop_decoder_get_queued_bytes(const gop_decoder *decoder)
{
    return decoder->queued_bytes;
}

int gop_decoder_get_failure_count(const gop_decoder *decoder)
{
    return decoder->failure_count;
}
