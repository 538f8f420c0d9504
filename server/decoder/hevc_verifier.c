#include "decoder/hevc_verifier.h"

#include <glib.h>
#include <libavcodec/bsf.h>
#include <libavutil/imgutils.h>

enum { FIRST_NON_SLICE_UNIT_TYPE = 32, FILLER_REPEAT_COUNT = 256 };

static const guint8 start_code[] = {0, 0, 1};
/* The filler must outlast one block's residual, or both decoders can converge on zero padding. */
static const guint8 filler_pattern[] = {0xB5, 0x6E, 0xD3, 0x9A, 0xC7, 0x5B, 0xE9, 0x76};

struct hevc_verifier {
    AVBSFContext *annex_b_filter; /* MP4's length prefixes become start codes */
    AVCodecContext *codec;
};

static bool open_verifier(hevc_verifier *verifier, const AVCodecContext *primary)
{
    if (av_bsf_alloc(av_bsf_get_by_name("hevc_mp4toannexb"), &verifier->annex_b_filter) < 0)
        return false;
    avcodec_parameters_from_context(verifier->annex_b_filter->par_in, primary);
    if (av_bsf_init(verifier->annex_b_filter) < 0)
        return false;
    AVCodecContext *codec = verifier->codec = avcodec_alloc_context3(primary->codec);
    avcodec_parameters_to_context(codec, verifier->annex_b_filter->par_out);
    codec->thread_count = primary->thread_count;
    codec->export_side_data = primary->export_side_data;
    codec->max_pixels = primary->max_pixels;
    codec->apply_cropping = primary->apply_cropping;
    return avcodec_open2(codec, primary->codec, NULL) >= 0;
}

hevc_verifier *hevc_verifier_new(const AVCodecContext *primary)
{
    hevc_verifier *verifier = g_new0(hevc_verifier, 1);
    if (!open_verifier(verifier, primary))
        g_clear_pointer(&verifier, hevc_verifier_free);
    return verifier;
}

void hevc_verifier_free(hevc_verifier *verifier)
{
    av_bsf_free(&verifier->annex_b_filter);
    avcodec_free_context(&verifier->codec);
    g_free(verifier);
}

static void append_filler_to_slices(AVPacket *packet)
{
    g_autoptr(GByteArray) padded = g_byte_array_new();
    const guint8 *end = packet->data + packet->size;
    bool is_slice = false;
    for (const guint8 *unit = packet->data; unit < end;) {
        const guint8 *next = memmem(unit, (gsize)(end - unit), start_code, sizeof start_code);
        g_byte_array_append(padded, unit, (guint)((next ? next : end) - unit));
        for (int i = 0; is_slice && i < FILLER_REPEAT_COUNT; i++)
            g_byte_array_append(padded, filler_pattern, sizeof filler_pattern);
        if (!next)
            break;
        g_byte_array_append(padded, start_code, sizeof start_code);
        unit = next + sizeof start_code;
        is_slice = unit < end && unit[0] >> 1 < FIRST_NON_SLICE_UNIT_TYPE;
    }
    if (av_packet_make_writable(packet) >= 0 &&
        av_grow_packet(packet, (int)padded->len - packet->size) >= 0)
        memcpy(packet->data, padded->data, padded->len);
}

/* A failure here needs no report: the frame is then missing, and so is not confirmed. */
void hevc_verifier_send_packet(hevc_verifier *verifier, const AVPacket *packet)
{
    if (!packet) {
        avcodec_send_packet(verifier->codec, NULL);
        return;
    }
    AVPacket *copy = av_packet_clone(packet);
    if (av_bsf_send_packet(verifier->annex_b_filter, copy) >= 0 &&
        av_bsf_receive_packet(verifier->annex_b_filter, copy) >= 0) {
        append_filler_to_slices(copy);
        avcodec_send_packet(verifier->codec, copy);
    }
    av_packet_free(&copy);
}

void hevc_verifier_flush(hevc_verifier *verifier)
{
    av_bsf_flush(verifier->annex_b_filter);
    avcodec_flush_buffers(verifier->codec);
}

static bool have_equal_pixels(const AVFrame *a, const AVFrame *b)
{
    if (a->format != b->format || a->width != b->width || a->height != b->height)
        return false;
    int chroma_shift = av_pix_fmt_desc_get(a->format)->log2_chroma_h;
    for (int plane = 0; plane < av_pix_fmt_count_planes(a->format); plane++) {
        gsize row_size = (gsize)av_image_get_linesize(a->format, a->width, plane);
        for (ptrdiff_t y = 0; y < a->height >> (plane > 0 ? chroma_shift : 0); y++)
            if (memcmp(a->data[plane] + y * a->linesize[plane],
                       b->data[plane] + y * b->linesize[plane], row_size) != 0)
                return false;
    }
    return true;
}

bool hevc_verifier_confirm_frame(hevc_verifier *verifier, const AVFrame *frame)
{
    AVFrame *duplicate = av_frame_alloc();
    bool is_confirmed = avcodec_receive_frame(verifier->codec, duplicate) >= 0 &&
                        have_equal_pixels(frame, duplicate);
    av_frame_free(&duplicate);
    return is_confirmed;
}
