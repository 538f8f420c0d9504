#include "eval/temperature.h"

#include "models/model_config.h"

#include <math.h>

enum { CONFIDENCE_BINS = 10, BISECTION_STEPS = 16 };

/*
 * The derivative of the cross-entropy with respect to `scale`, which multiplies the logits. As in
 * Platt scaling, labels are smoothed by 1/(n+2), so that a few correct images do not imply
 * certainty.
 */
static double compute_derivative(const struct class_probabilities *p, guint labeled_count,
                                 double scale)
{
    double smoothing = 1.0 / (labeled_count + 2), derivative = 0;
    for (guint row = 0; row < p->row_count; row++) {
        if (p->labels[row] < 0)
            continue;
        double partition = 0, weighted_logits = 0;
        for (int class = 0; class < p->class_count; class++) {
            double logit = log(MAX(p->values[(gsize)row * p->class_count + class], 1e-30));
            double weight = exp(scale * logit);
            double target =
                class == p->labels[row] ? 1 - smoothing : smoothing / (p->class_count - 1);
            partition += weight;
            weighted_logits += weight * logit;
            derivative -= logit * target;
        }
        if (partition > 0)
            derivative += weighted_logits / partition;
    }
    return derivative;
}

/* The loss is convex in the scale, so its derivative crosses zero once. */
static double fit_temperature(const struct class_probabilities *p, guint labeled_count)
{
    double low = MIN_TEMPERATURE, high = MAX_TEMPERATURE;
    for (int i = 0; i < BISECTION_STEPS; i++) {
        double middle = sqrt(low * high);
        if (compute_derivative(p, labeled_count, p->temperature / middle) > 0)
            low = middle;
        else
            high = middle;
    }
    return round(low * 100) / 100;
}

void score_calibration(metrics *scores, struct class_probabilities probabilities)
{
    double loss = 0, overconfidence[CONFIDENCE_BINS] = {0};
    guint labeled_count = 0;
    int min_label = G_MAXINT, max_label = -1;
    for (guint row = 0; row < probabilities.row_count; row++) {
        const float *values = probabilities.values + (gsize)row * probabilities.class_count;
        int label = probabilities.labels[row], best = 0;
        if (label < 0)
            continue;
        for (int class = 1; class < probabilities.class_count; class++)
            best = values[class] > values[best] ? class : best;
        int bin = MIN((int)(values[best] * CONFIDENCE_BINS), CONFIDENCE_BINS - 1);
        overconfidence[bin] += values[best] - (best == label ? 1.0 : 0);
        loss -= log(MAX(values[label], 1e-12));
        min_label = MIN(min_label, label);
        max_label = MAX(max_label, label);
        labeled_count++;
    }
    if (!labeled_count)
        return;

    double error = 0;
    for (int bin = 0; bin < CONFIDENCE_BINS; bin++)
        error += fabs(overconfidence[bin]);
    scores->calibration.is_set = true;
    scores->calibration.log_loss = loss / labeled_count;
    scores->calibration.error = error / labeled_count;
    if (min_label != max_label)
        scores->calibration.best_temperature = fit_temperature(&probabilities, labeled_count);
}
