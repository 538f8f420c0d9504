#include "vision/background/background.h"

#include "simd.h"

#include <math.h>

/* Time constants of the running averages. */
static const float MEAN_SECONDS = 600, VARIATION_SECONDS = 900;
/* A tracked change that never moves, such as a parked truck, fades after about two hours. */
static const float TRACKED_RATE = 0.1F;
/* In levels: assumed until a second frame measures it. */
static const float INITIAL_VARIATION = 3;
static const float LEVEL = 1.0F / BACKGROUND_LEVEL_SCALE;

enum { READY_UPDATE_COUNT = 3 };

static gsize count_pixels(const background *self)
{
    return (gsize)self->width * self->height;
}

background *background_new(int input_width, int input_height)
{
    background *self = g_new0(background, 1);
    self->width = MAX(1, input_width / BACKGROUND_STRIDE);
    self->height = MAX(1, input_height / BACKGROUND_STRIDE);
    self->mean = g_new0(guint16, 3 * count_pixels(self));
    self->variation = g_new0(guint16, count_pixels(self));
    self->previous = g_new0(gint16, count_pixels(self));
    return self;
}

background *background_copy(const background *source)
{
    gsize plane_bytes = count_pixels(source) * sizeof(guint16);
    background *self = g_memdup2(source, sizeof *source);
    self->mean = g_memdup2(source->mean, 3 * plane_bytes);
    self->variation = g_memdup2(source->variation, plane_bytes);
    self->previous = g_memdup2(source->previous, plane_bytes);
    return self;
}

void background_free(background *self)
{
    g_free(self->mean);
    g_free(self->variation);
    g_free(self->previous);
    g_free(self);
}

bool background_has_input_size(const background *self, int input_width, int input_height)
{
    return self->width == MAX(1, input_width / BACKGROUND_STRIDE) &&
           self->height == MAX(1, input_height / BACKGROUND_STRIDE);
}

bool background_is_ready(const background *self)
{
    return self->update_count >= READY_UPDATE_COUNT;
}

void background_difference_free(background_difference *self)
{
    g_free(self->frame);
    g_free(self->difference);
    g_free(self);
}

/* Shifting while reducing blurs equally at every fraction of a pixel, unlike a later shift. */
static void resample_frame(const background *self, const image *frame,
                           const struct alignment *alignment, float *output)
{
    float width = (float)frame->width, height = (float)frame->height;
    struct region region = {alignment->shift_x * width / (float)self->width,
                            alignment->shift_y * height / (float)self->height, width, height};
    image_resample_floats(frame, region, (struct color_transform){.scale = {1, 1, 1}}, output,
                          self->width, self->width, self->height);
}

/* Takes over `pixels`, the resampled frame. */
static background_difference *subtract_mean(const background *self, float *pixels,
                                            const struct alignment *alignment)
{
    gsize value_count = 3 * count_pixels(self);
    background_difference *result = g_new(background_difference, 1);
    *result = (background_difference){*alignment, pixels, g_new(float, value_count)};
    float offsets[3][256];
    alignment_tabulate_exposure(alignment, offsets);
    for (gsize i = 0; i < value_count; i += 3)
        for (int c = 0; c < 3; c++) {
            int mean = self->mean[i + c];
            float expected = (float)mean * LEVEL + offsets[c][mean / BACKGROUND_LEVEL_SCALE];
            result->difference[i + c] = pixels[i + c] - expected;
        }
    return result;
}

background_difference *background_compare_aligned(const background *self, const image *frame,
                                                  const struct alignment *alignment)
{
    float *pixels = g_new(float, 3 * count_pixels(self));
    resample_frame(self, frame, alignment, pixels);
    return subtract_mean(self, pixels, alignment);
}

background_difference *background_compare(const background *self, const image *frame)
{
    struct alignment alignment = {0};
    if (self->update_count == 0)
        return background_compare_aligned(self, frame, &alignment);

    g_autofree float *pixels = g_new(float, 3 * count_pixels(self));
    resample_frame(self, frame, &alignment, pixels);
    if (!alignment_estimate_shift(&alignment, self, pixels))
        return NULL;
    if (alignment.shift_x != 0 || alignment.shift_y != 0)
        resample_frame(self, frame, &alignment, pixels);
    alignment_estimate_exposure(&alignment, self, pixels);
    return subtract_mean(self, g_steal_pointer(&pixels), &alignment);
}

/* Bounded for int8, and steepest for the changes that are just above the usual variation. */
INLINED float compress_difference(float difference, float variation)
{
    return 4 * difference / (fabsf(difference) + 5 + 2.5F * variation);
}

VECTORIZED static void write_pixels(const background *self, const float *difference, gsize first,
                                    int count, float *restrict input)
{
    for (gsize i = first; i < first + count; i++, input += BACKGROUND_CHANNELS) {
        float variation = (float)self->variation[i] * LEVEL;
        for (int c = 0; c < 3; c++)
            input[c] = compress_difference(difference[3 * i + c], variation);
        input[3] = 5 * variation / (variation + 3) - 1.5F;
        input[4] = compress_difference((float)self->previous[i] * LEVEL, variation);
    }
}

background_input *background_input_new(const background *source)
{
    background_input *input =
        g_malloc(sizeof *input + count_pixels(source) * BACKGROUND_CHANNELS * sizeof(float));
    input->width = source->width;
    input->height = source->height;
    return input;
}

void background_write_input(const background *self, const background_difference *difference,
                            float *values)
{
    int shift_x = (int)lroundf(difference->alignment.shift_x);
    int shift_y = (int)lroundf(difference->alignment.shift_y);
    int x_min = MAX(0, shift_x), x_max = self->width + MIN(0, shift_x);
    int y_min = MAX(0, shift_y), y_max = self->height + MIN(0, shift_y);
    if (shift_x || shift_y)
        memset(values, 0, count_pixels(self) * BACKGROUND_CHANNELS * sizeof *values);
    for (int y = y_min; y < y_max && x_min < x_max; y++) {
        gsize first = (gsize)(y - shift_y) * self->width + (x_min - shift_x);
        write_pixels(self, difference->difference, first, x_max - x_min,
                     values + ((gsize)y * self->width + x_min) * BACKGROUND_CHANNELS);
    }
}

/* [H,W]: the absolute difference, averaged over the channels and over 3x3 pixels. */
VECTORIZED static float *measure_deviation(const background *self, const float *difference)
{
    gsize width = (gsize)self->width, count = count_pixels(self);
    g_autofree float *magnitude = g_new(float, count);
    for (gsize i = 0; i < count; i++)
        magnitude[i] =
            fabsf(difference[3 * i]) + fabsf(difference[3 * i + 1]) + fabsf(difference[3 * i + 2]);

    float *deviation = g_new(float, count);
    g_autofree float *sums = g_new0(float, width + 2); /* of three rows, with the edges repeated */
    for (int y = 0; y < self->height; y++) {
        const float *above = magnitude + MAX(y - 1, 0) * width, *row = magnitude + y * width;
        const float *below = magnitude + MIN(y + 1, self->height - 1) * width;
        for (gsize x = 0; x < width; x++)
            /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `count` is width times height */
            sums[x + 1] = above[x] + row[x] + below[x];
        sums[0] = sums[1];
        sums[width + 1] = sums[width];
        for (gsize x = 0; x < width; x++)
            deviation[y * width + x] = (sums[x] + sums[x + 1] + sums[x + 2]) * (1.0F / 27);
    }
    return deviation;
}

/* [H,W]: 1 inside the boxes, widened since a plume fades out beyond its box; else 0. */
static guint8 *rasterize_boxes(const background *self, const struct alignment *alignment,
                               const GArray *boxes)
{
    guint8 *inside = g_new0(guint8, count_pixels(self));
    struct box bounds = {0, 0, (float)self->width, (float)self->height};
    for (guint i = 0; boxes && i < boxes->len; i++) {
        struct box box = box_scale(g_array_index(boxes, struct box, i), bounds.x_max, bounds.y_max);
        box = box_translate(box, -alignment->shift_x, -alignment->shift_y);
        float margin = 2 + 0.15F * MAX(box_width(box), box_height(box));
        box = box_clip((struct box){box.x_min - margin, box.y_min - margin, box.x_max + margin,
                                    box.y_max + margin},
                       bounds);
        for (int y = (int)box.y_min; box_area(box) > 0 && y < (int)box.y_max; y++)
            memset(inside + (gsize)y * self->width + (int)box.x_min, 1, (gsize)box_width(box));
    }
    return inside;
}

INLINED guint16 to_fixed_point(float level)
{
    return (guint16)(int)(CLAMP(level, 0.0F, 255.0F) * BACKGROUND_LEVEL_SCALE + 0.5F);
}

struct update_rates {
    float mean, variation;
    /* Added to the limit on one frame's deviation, in levels. */
    float deviation_allowance;
};

VECTORIZED static void blend_frame(background *self, const background_difference *compared,
                                   const guint8 *restrict is_tracked, struct update_rates rates)
{
    const float *restrict frame = compared->frame, *restrict difference = compared->difference;
    g_autofree float *deviation = measure_deviation(self, difference);
    guint16 *restrict mean = self->mean, *restrict variations = self->variation;
    gint16 *restrict previous = self->previous;
    gsize count = count_pixels(self);
    for (gsize i = 0; i < count; i++) {
        float variation = (float)variations[i] * LEVEL;
        float unusual = CLAMP(deviation[i] / (variation + 0.5F) - 1, 0.0F, 1.0F);
        float rate = 1 - (1 - TRACKED_RATE) * unusual * (float)is_tracked[i];
        float sum = 0;
        for (int c = 0; c < 3; c++) {
            /* From the frame's side, so that the mean also takes on the frame's exposure. */
            float remaining = (1 - rate * rates.mean) * difference[3 * i + c];
            mean[3 * i + c] = to_fixed_point(frame[3 * i + c] - remaining);
            sum += difference[3 * i + c];
        }
        previous[i] = (gint16)(int)(CLAMP(sum / 3, -255.0F, 255.0F) * BACKGROUND_LEVEL_SCALE);
        /* The limit keeps a new plume from raising the variation that it is measured against. */
        float limited = MIN(deviation[i], 2.5F * variation + rates.deviation_allowance);
        variations[i] = to_fixed_point(variation + rate * rates.variation * (limited - variation));
    }
}

static void initialize_state(background *self, const float *frame)
{
    for (gsize i = 0; i < 3 * count_pixels(self); i++)
        self->mean[i] = to_fixed_point(frame[i]);
    for (gsize i = 0; i < count_pixels(self); i++)
        self->variation[i] = to_fixed_point(INITIAL_VARIATION);
}

void background_update(background *self, const background_difference *difference, gint64 time,
                       const GArray *tracked_boxes)
{
    if (self->update_count > 0 && time - self->time < BACKGROUND_UPDATE_INTERVAL_MS)
        return;
    if (self->update_count == 0) {
        initialize_state(self, difference->frame);
    } else {
        /* At first, a plain average of the frames so far adapts faster than the running one. */
        float seconds = (float)(time - self->time) / 1000;
        float warm_up_rate = 1 / (float)(self->update_count + 1);
        struct update_rates rates = {
            .mean = MAX(warm_up_rate, 1 - expf(-seconds / MEAN_SECONDS)),
            .variation = MAX(warm_up_rate, 1 - expf(-seconds / VARIATION_SECONDS)),
            .deviation_allowance = 1 + seconds / 60,
        };
        g_autofree guint8 *is_tracked =
            rasterize_boxes(self, &difference->alignment, tracked_boxes);
        blend_frame(self, difference, is_tracked, rates);
    }
    self->time = time;
    self->update_count += self->update_count < G_MAXINT - 1;
}
