/* Bilinear resampling whose filter widens when shrinking, so that a thin plume is not skipped. */
#include "vision/image.h"

#include "base/parallel.h"
#include "base/stopwatch.h"
#include "simd.h"

#include <math.h>

/* Output i is the sum over t < taps of weights[i * taps + t] * input[first[i] + t]. */
struct filter {
    int taps;
    int *first;
    float *weights;
};

static struct filter filter_new(float start, float length, int inputs, int outputs)
{
    double step = (double)length / outputs, radius = MAX(step, 1);
    int taps = MIN((int)ceil(2 * radius), inputs);
    struct filter filter = {taps, g_new0(int, outputs), g_new0(float, (gsize)outputs *taps)};
    for (int i = 0; i < outputs; i++) {
        double center = CLAMP(start + (i + 0.5) * step - 0.5, -0.49, inputs - 0.51);
        filter.first[i] = CLAMP((int)floor(center - radius) + 1, 0, inputs - taps);
        float *weights = filter.weights + (gsize)i * taps, sum = 0;
        for (int t = 0; t < taps; t++) {
            weights[t] = (float)MAX(0, 1 - fabs(filter.first[i] + t - center) / radius);
            sum += weights[t];
        }
        for (int t = 0; t < taps; t++)
            weights[t] /= sum;
    }
    return filter;
}

static void filter_clear(struct filter *filter)
{
    g_free(filter->first);
    g_free(filter->weights);
}

INLINED f32x8 load_bytes(const guint8 *bytes)
{
    return __builtin_convertvector(__builtin_convertvector(*(const u8x8 *)bytes, i32x8), f32x8);
}

VECTORIZED static void blend_rows(const guint8 *rows, gsize pitch, const float *weights, int taps,
                                  float *restrict out, gsize count)
{
    gsize done = 0;
    for (; done + UNROLL * LANES <= count; done += UNROLL * LANES) {
        f32x8 sums[UNROLL] = {0};
        for (int t = 0; t < taps; t++)
            FOR_UNROLLED (i)
                sums[i] += weights[t] * load_bytes(rows + t * pitch + done + i * LANES);
        FOR_UNROLLED (i)
            ((f32x8 *)(out + done))[i] = sums[i];
    }
    for (gsize i = done; i < count; i++)
        out[i] = weights[0] * (float)rows[i];
    for (int t = 1; t < taps; t++)
        for (gsize i = done; i < count; i++)
            out[i] += weights[t] * (float)rows[t * pitch + i];
}

/* A pixel is one vector; its fourth lane, the next pixel's red, is ignored. */
typedef float color __attribute__((vector_size(16), aligned(4)));
typedef gint32 integer_color __attribute__((vector_size(16)));

/* It has either bytes, or floats and their transform. */
struct target {
    guint8 *bytes;
    float *floats;
    color scale, shift;
};

/* `lane_count` is a constant. With 4, the next pixel's red is overwritten. */
INLINED void store_pixel(const struct target *out, gsize pixel, color sum, gsize lane_count)
{
    typedef guint8 color_bytes __attribute__((vector_size(16)));
    if (out->floats) {
        sum = sum * out->scale + out->shift;
        memcpy(out->floats + 3 * pixel, &sum, lane_count * sizeof(float));
    } else {
        color_bytes rounded = (color_bytes) __builtin_convertvector(sum + 0.5F, integer_color);
        auto packed = __builtin_shufflevector(rounded, rounded, 0, 4, 8, 12);
        memcpy(out->bytes + 3 * pixel, &packed, lane_count);
    }
}

/* `count` pixels from column `x`. It is a constant; several hide the latency of each sum. */
INLINED void blend_pixels(color sums[UNROLL], int count, const float *row, struct filter filter,
                          gsize x)
{
    const float *pixels[UNROLL];
    FOR_UNROLLED (i) {
        pixels[i] = i < count ? row + (gsize)3 * (filter.first[x + i] - filter.first[0]) : NULL;
        sums[i] = (color){0};
    }
    for (gsize t = 0; t < (gsize)filter.taps; t++)
        FOR_UNROLLED (i)
            if (i < count)
                sums[i] +=
                    filter.weights[(x + i) * filter.taps + t] * *(const color *)(pixels[i] + 3 * t);
}

VECTORIZED static void blend_columns(const float *row, struct filter filter, struct target out,
                                     gsize first, gsize width)
{
    color sums[UNROLL];
    gsize x = 0;
    for (; x + UNROLL < width; x += UNROLL) {
        blend_pixels(sums, UNROLL, row, filter, x);
        FOR_UNROLLED (i)
            store_pixel(&out, first + x + i, sums[i], 4);
    }
    for (; x < width; x++) {
        blend_pixels(sums, 1, row, filter, x);
        store_pixel(&out, first + x, sums[0], 3);
    }
}

struct resampling {
    const image *source;
    struct filter filter_x, filter_y;
    struct target out;
    gsize pitch, width, height, band_count;
};

static bool resample_band(void *context, guint band, GError **)
{
    const struct resampling *job = context;
    struct filter filter_x = job->filter_x, filter_y = job->filter_y;
    gsize left = (gsize)filter_x.first[0], source_pitch = (gsize)job->source->width * 3;
    gsize count = 3 * (filter_x.first[job->width - 1] + filter_x.taps - left);
    g_autofree float *row = g_new0(float, count + 1);
    gsize end = job->height * (band + 1) / job->band_count;
    for (gsize y = job->height * band / job->band_count; y < end; y++) {
        blend_rows(job->source->pixels + filter_y.first[y] * source_pitch + 3 * left, source_pitch,
                   filter_y.weights + y * filter_y.taps, filter_y.taps, row, count);
        blend_columns(row, filter_x, job->out, y * job->pitch, job->width);
    }
    return true;
}

static void resample(const image *source, struct region region, struct target out, int pitch,
                     int width, int height)
{
    enum { PIXELS_PER_BAND = 6 * 1000 * 1000 }; /* read or written; a band is a thread's task */
    gint64 start = g_get_monotonic_time();
    double pixel_count = MAX((double)region.width * region.height, (double)width * height);
    struct resampling job = {source,
                             filter_new(region.x, region.width, source->width, width),
                             filter_new(region.y, region.height, source->height, height),
                             out,
                             pitch,
                             width,
                             height,
                             (gsize)CLAMP(pixel_count / PIXELS_PER_BAND, 1, height)};
    if (job.band_count == 1)
        resample_band(&job, 0, NULL);
    else
        parallel_for((guint)job.band_count, resample_band, &job, NULL);
    filter_clear(&job.filter_x);
    filter_clear(&job.filter_y);
    stopwatch_add(STAGE_RESIZE, start);
}

void image_resample(const image *source, struct region region, guint8 *out, int pitch, int width,
                    int height)
{
    resample(source, region, (struct target){.bytes = out}, pitch, width, height);
}

VECTORIZED static void convert_row(const guint8 *pixels, struct color_transform transform,
                                   float *restrict out, gsize width)
{
    /* Three vectors hold a whole number of pixels. */
    f32x8 scales[3], shifts[3];
    for (int i = 0; i < 3 * LANES; i++) {
        scales[i / LANES][i % LANES] = transform.scale[i % 3];
        shifts[i / LANES][i % LANES] = transform.shift[i % 3];
    }
    gsize i = 0;
    for (; i + 3 * LANES <= 3 * width; i += 3 * LANES)
        for (int j = 0; j < 3; j++)
            ((f32x8 *)(out + i))[j] = load_bytes(pixels + i + j * LANES) * scales[j] + shifts[j];
    for (; i < 3 * width; i += 3)
        for (int c = 0; c < 3; c++)
            out[i + c] = (float)pixels[i + c] * transform.scale[c] + transform.shift[c];
}

static bool is_identity(const image *source, struct region region, int width, int height)
{
    return width == source->width && height == source->height && region.x == 0 && region.y == 0 &&
           region.width == (float)width && region.height == (float)height;
}

void image_resample_floats(const image *source, struct region region,
                           struct color_transform transform, float *out, int pitch, int width,
                           int height)
{
    if (is_identity(source, region, width, height)) {
        for (gsize y = 0; y < (gsize)height; y++)
            convert_row(source->pixels + 3 * y * width, transform, out + 3 * y * pitch, width);
        return;
    }
    struct target target = {.floats = out};
    memcpy(&target.scale, transform.scale, sizeof transform.scale);
    memcpy(&target.shift, transform.shift, sizeof transform.shift);
    resample(source, region, target, pitch, width, height);
}

image *image_resize(const image *source, int width, int height)
{
    image *resized = image_new(width, height);
    resized->full_width = source->full_width;
    resized->full_height = source->full_height;
    struct region all = {0, 0, (float)source->width, (float)source->height};
    image_resample(source, all, resized->pixels, width, width, height);
    return resized;
}
