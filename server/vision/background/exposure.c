/* The tone curve of struct alignment: piecewise linear, fitted by reweighted least squares. */
#include "vision/background/background.h"

#include <math.h>

enum { KNOT_SPACING = 256 / (EXPOSURE_KNOT_COUNT - 1), TARGET_SAMPLE_COUNT = 4000 };

/* Residuals of this many levels count half. Each pass trusts the last one's curve more. */
static const float OUTLIER_SCALES[] = {200, 30, 10, 4, 2, 1.5F};
/* A knot with few pixels, which may all be smoke, follows the channel's overall change. */
static const float MIN_KNOT_FRACTION = 0.01F;

struct exposure_sample {
    float level, offset, weight;
};

static float interpolate_knots(const float *knots, float level)
{
    int knot = (int)(level / KNOT_SPACING);
    float fraction = level / KNOT_SPACING - (float)knot;
    return knots[knot] + fraction * (knots[knot + 1] - knots[knot]);
}

void alignment_tabulate_exposure(const struct alignment *alignment, float offsets[3][256])
{
    for (int c = 0; c < 3; c++)
        for (int level = 0; level < 256; level++)
            offsets[c][level] = interpolate_knots(alignment->exposure[c], (float)level + 0.5F);
}

/* Moves each knot by the weighted mean of the residuals near it. */
static void refine_knots(float *knots, const struct exposure_sample *samples, gsize count,
                         float outlier_scale)
{
    float sums[EXPOSURE_KNOT_COUNT] = {0}, weights[EXPOSURE_KNOT_COUNT] = {0};
    float total_sum = 0, total_weight = 0;
    for (gsize i = 0; i < count; i++) {
        float residual = samples[i].offset - interpolate_knots(knots, samples[i].level);
        float ratio = residual / outlier_scale, weight = samples[i].weight / (1 + ratio * ratio);
        int knot = (int)(samples[i].level / KNOT_SPACING);
        float upper = weight * (samples[i].level / KNOT_SPACING - (float)knot);
        sums[knot] += (weight - upper) * residual;
        weights[knot] += weight - upper;
        sums[knot + 1] += upper * residual;
        weights[knot + 1] += upper;
        total_sum += weight * residual;
        total_weight += weight;
    }
    for (int knot = 0; knot < EXPOSURE_KNOT_COUNT; knot++)
        knots[knot] += (sums[knot] + MIN_KNOT_FRACTION * total_sum) /
                       (weights[knot] + MIN_KNOT_FRACTION * total_weight);
}

void alignment_estimate_exposure(struct alignment *alignment, const background *reference,
                                 const float *frame)
{
    gsize pixel_count = (gsize)reference->width * reference->height;
    gsize step = pixel_count / TARGET_SAMPLE_COUNT | 1; /* odd, so that the columns vary by row */
    gsize count = (pixel_count + step - 1) / step;
    g_autofree struct exposure_sample *samples = g_new(struct exposure_sample, count);
    for (int c = 0; c < 3; c++) {
        for (gsize i = 0; i < count; i++) {
            float level = (float)reference->mean[3 * i * step + c] / BACKGROUND_LEVEL_SCALE;
            float variation = (float)reference->variation[i * step] / BACKGROUND_LEVEL_SCALE;
            samples[i] = (struct exposure_sample){level, frame[3 * i * step + c] - level,
                                                  1 / (1 + variation)};
        }
        for (gsize pass = 0; pass < G_N_ELEMENTS(OUTLIER_SCALES); pass++)
            refine_knots(alignment->exposure[c], samples, count, OUTLIER_SCALES[pass]);
    }
}
