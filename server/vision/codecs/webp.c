#include "vision/codecs/codecs.h"

#include <webp/decode.h>
#include <webp/demux.h>

static int read_orientation(const struct decode_job *job)
{
    WebPDemuxer *container = WebPDemux(&(WebPData){job->data, job->size});
    WebPChunkIterator exif;
    int orientation = 0;
    if (container && WebPDemuxGetChunk(container, "EXIF", 1, &exif)) {
        orientation = parse_exif_orientation(exif.chunk.bytes, exif.chunk.size);
        WebPDemuxReleaseChunkIterator(&exif);
    }
    WebPDemuxDelete(container);
    return orientation;
}

/* The offset at which the pixel data ends, before any metadata or trailer. */
static gsize find_bitstream_end(const struct decode_job *job)
{
    WebPDemuxer *container = WebPDemux(&(WebPData){job->data, job->size});
    WebPIterator frame;
    gsize end = job->size;
    if (container && WebPDemuxGetFrame(container, 1, &frame)) {
        end = (gsize)(frame.fragment.bytes - job->data) + frame.fragment.size;
        WebPDemuxReleaseIterator(&frame);
    }
    WebPDemuxDelete(container);
    return end;
}

/*
 * WebP has no checksum, and an interrupted write's filler decodes without an error. A flat region
 * can also encode as a run, but then the decoder needs all of it, whereas filler is left unread.
 */
static bool ends_with_filler(const struct decode_job *job, image *scratch)
{
    enum { RUN_BYTES = 16 };
    gsize end = find_bitstream_end(job);
    const guint8 *run = job->data + end - MIN(end, RUN_BYTES + 1); /* the last byte may pad */
    if (end <= RUN_BYTES || memcmp(run, run + 1, RUN_BYTES - 1) != 0)
        return false;
    int pitch = 3 * scratch->width;
    WebPIDecoder *decoder =
        WebPINewRGB(MODE_RGB, scratch->pixels, (gsize)pitch * scratch->height, pitch);
    bool is_complete = WebPIUpdate(decoder, job->data, end - RUN_BYTES) == VP8_STATUS_OK;
    WebPIDelete(decoder);
    return is_complete;
}

image *decode_webp(struct decode_job *job, GError **error)
{
    WebPBitstreamFeatures features;
    if (WebPGetFeatures(job->data, job->size, &features) == VP8_STATUS_OK) {
        enum { FORMAT_LOSSY = 1 };
        int width = features.width, height = features.height;
        job->orientation = read_orientation(job);
        /* Lossless data, which includes an alpha plane, is decoded into 32-bit pixels first. */
        bool is_streamed = features.format == FORMAT_LOSSY && !features.has_alpha;
        struct decode_plan plan = {width, height,
                                   .working_bytes = is_streamed ? 0 : (gint64)5 * width * height};
        if (!begin_decoding(job, plan, error))
            return NULL;
        g_autoptr(image) rgb_image = image_new(width, height);
        if (!ends_with_filler(job, rgb_image) &&
            WebPDecodeRGBInto(job->data, job->size, rgb_image->pixels, (gsize)width * height * 3,
                              width * 3))
            return g_steal_pointer(&rgb_image);
    }
    return fail_null(error, ERROR_INVALID_ARGUMENT,
                     "the WebP is truncated, damaged or animated; send a whole still image");
}
