#include "train/data/synthesis/visibility.h"

#include "simd.h"

/* In levels, over a mask cell: a plume must change one by this much more than its variation. */
static const float MIN_PEAK_CONTRAST = 3, VARIATION_WEIGHT = 1.5F;
/* Without a background, it must instead stand out from the texture of the land behind it. */
static const float MIN_STILL_CONTRAST = 11, TEXTURE_WEIGHT = 1.8F;
/* A cell is labeled above this fraction of the peak contrast, or above the limit after it. */
static const float LABEL_FRACTION = 0.22F, MAX_LABEL_CONTRAST = 10, MIN_LABEL_CONTRAST = 1.3F;

/* [size/stride,size/stride]: by how many levels the two differ in the camera's image. */
VECTORIZED static float *measure_contrast(const clip *source, const canvas *with_smoke)
{
    const canvas *clear = source->frames[LAST_FRAME].scene;
    int size = clear->size, cells = size / SYNTHETIC_MASK_STRIDE;
    float *contrast = g_new0(float, (gsize)cells *cells);
    g_autofree float *row = g_new(float, size);
    float gain = source->sensor.gain.channels[1], saturation = MIN(source->sensor.saturation, 1);
    for (int y = 0; y < size; y++) {
        for (int x = 0; x < size; x++) {
            float sum = 0, absolute_sum = 0;
            for (int c = 0; c < 3; c++) {
                float change = clamp_unit(gain * with_smoke->planes[c][y * size + x]) -
                               clamp_unit(gain * clear->planes[c][y * size + x]);
                sum += change;
                absolute_sum += fabsf(change);
            }
            row[x] = interpolate_linear(fabsf(sum), absolute_sum, saturation);
        }
        for (int x = 0; x < size; x++)
            contrast[y / SYNTHETIC_MASK_STRIDE * cells + x / SYNTHETIC_MASK_STRIDE] +=
                row[x] * (255.0F / 3 / SYNTHETIC_MASK_STRIDE / SYNTHETIC_MASK_STRIDE);
    }
    return contrast;
}

static float get_cell_variation(const background *history, int x, int y)
{
    enum { STEP = SYNTHETIC_MASK_STRIDE / BACKGROUND_STRIDE };
    return (float)history->variation[(gsize)STEP * (y * history->width + x)] /
           BACKGROUND_LEVEL_SCALE;
}

/* The mean absolute deviation of green, in levels, on a grid of points around the cell. */
static float measure_cell_texture(const canvas *scene, int x, int y)
{
    enum { SIDE = 5, COUNT = SIDE * SIDE, SPACING = 3 };
    float levels[COUNT], mean = 0, deviation = 0;
    for (int i = 0; i < COUNT; i++) {
        int column = x * SYNTHETIC_MASK_STRIDE + (i % SIDE - 1) * SPACING;
        int row = y * SYNTHETIC_MASK_STRIDE + (i / SIDE - 1) * SPACING;
        int pixel =
            CLAMP(row, 0, scene->size - 1) * scene->size + CLAMP(column, 0, scene->size - 1);
        levels[i] = 255 * scene->planes[1][pixel];
        mean += levels[i] / COUNT;
    }
    for (int i = 0; i < COUNT; i++)
        deviation += fabsf(levels[i] - mean) / COUNT;
    return deviation;
}

static float get_min_contrast(const clip *source, int x, int y)
{
    if (!clip_is_still(source))
        return MIN_PEAK_CONTRAST + VARIATION_WEIGHT * get_cell_variation(source->history, x, y);
    return MIN_STILL_CONTRAST +
           TEXTURE_WEIGHT * measure_cell_texture(source->frames[LAST_FRAME].scene, x, y);
}

static bool is_visible(const clip *source, const float *contrast, int cells)
{
    /* One cell alone is a glint, and in a single image a few are a rock or a roof. */
    float min_cell_count = clip_is_still(source) ? 8 : 1.5F, cell_count = 0;
    for (int i = 0; i < cells * cells && cell_count < min_cell_count; i++)
        if (contrast[i] > 0)
            cell_count +=
                CLAMP(contrast[i] / get_min_contrast(source, i % cells, i / cells) - 0.8F, 0, 1);
    return cell_count >= min_cell_count;
}

static void label_plume(const float *contrast, struct synthetic_sample *sample)
{
    int cells = sample->mask->width;
    float peak = 0;
    for (int i = 0; i < cells * cells; i++)
        peak = MAX(peak, contrast[i]);
    float threshold = CLAMP(LABEL_FRACTION * peak, MIN_LABEL_CONTRAST, MAX_LABEL_CONTRAST);
    struct box bounds = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int y = 0; y < cells; y++)
        for (int x = 0; x < cells; x++) {
            float value = contrast[y * cells + x];
            if (value > threshold / 3)
                sample->mask->values[y * cells + x] = value >= threshold ? 1 : MASK_UNKNOWN;
            if (value >= threshold)
                bounds =
                    box_union(bounds, (struct box){(float)x, (float)y, (float)x + 1, (float)y + 1});
        }
    sample->box = box_scale(bounds, SYNTHETIC_MASK_STRIDE, SYNTHETIC_MASK_STRIDE);
}

bool label_visible_plume(const clip *source, const canvas *with_smoke,
                         struct synthetic_sample *sample)
{
    g_autofree float *contrast = measure_contrast(source, with_smoke);
    if (!is_visible(source, contrast, sample->mask->width))
        return false;
    label_plume(contrast, sample);
    return true;
}
