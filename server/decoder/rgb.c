#include "decoder/rgb.h"

#include <libavcodec/exif.h>
#include <libswscale/swscale.h>

AVFrame *rgb_convert_frame(const AVFrame *frame, GError **error)
{
    static SwsContext *scaler;
    if (!scaler)
        scaler = sws_alloc_context();
    AVFrame *source = av_frame_clone(frame);
    AVFrame *rgb = av_frame_alloc();
    /* Converting fields separately fails for some sizes, and a still image gains nothing by it. */
    source->flags &= ~AV_FRAME_FLAG_INTERLACED;
    rgb->format = AV_PIX_FMT_RGB24;
    rgb->width = frame->width;
    rgb->height = frame->height;
    rgb->color_primaries = frame->color_primaries;
    rgb->color_trc = frame->color_trc;
    int status = sws_scale_frame(scaler, rgb, source);
    av_frame_free(&source);
    if (status >= 0)
        return rgb;
    av_frame_free(&rgb);
    return fail_null(error, ERROR_UNSUPPORTED, "cannot convert a video frame to RGB: %s",
                     av_err2str(status));
}

int rgb_get_orientation(const AVFrame *frame)
{
    const AVFrameSideData *matrix = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    return matrix ? av_exif_matrix_to_orientation((const int32_t *)matrix->data) : 0;
}
