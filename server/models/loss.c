#include "models/loss.h"

void loss_log(struct loss *loss, const char *name, tensor *value)
{
    loss->terms[loss->term_count].name = name;
    loss->terms[loss->term_count++].value = value;
}

void loss_add(scope *s, struct loss *loss, const char *name, tensor *value, double weight)
{
    loss_log(loss, name, value);
    tensor *weighted = t_mul_scalar(s, value, weight);
    loss->total = loss->total ? t_add(s, loss->total, weighted) : weighted;
}

tensor *one_minus(scope *s, tensor *x)
{
    return t_add_scalar(s, t_mul_scalar(s, x, -1), 1);
}

tensor *binary_cross_entropy(scope *s, tensor *logits, tensor *targets, double positive_weight)
{
    tensor *log_positive = t_log_sigmoid(s, logits);
    tensor *log_negative = t_sub(s, log_positive, logits);
    tensor *positive = t_mul(s, t_mul_scalar(s, targets, -positive_weight), log_positive);
    return t_sub(s, positive, t_mul(s, one_minus(s, targets), log_negative));
}

tensor *cross_entropy(scope *s, tensor *logits, const int *labels, float smoothing)
{
    int64_t rows = t_size(logits, 0), classes = t_size(logits, 1);
    g_autofree float *targets = g_new0(float, rows *classes);
    int labeled_count = 0;
    for (int64_t row = 0; row < rows; row++) {
        labeled_count += labels[row] >= 0;
        for (int64_t c = 0; c < classes && labels[row] >= 0; c++)
            targets[row * classes + c] =
                (c == labels[row] ? 1 - smoothing : 0) + smoothing / (float)classes;
    }
    tensor *likelihoods = t_mul(s, t_log_softmax(s, logits, 1),
                                t_from_floats(s, targets, SHAPE(rows, classes, 1, 1)));
    return t_mul_scalar(s, t_sum(s, likelihoods), -1.0 / labeled_count);
}

tensor *gather_channels(scope *s, tensor *logits, const int *sources, int count)
{
    static const double SATURATED_LOGIT = 30;
    tensor *zeros = t_zeros_like(s, t_narrow(s, logits, 1, 0, 1));
    g_autofree tensor **channels = g_new(tensor *, count);
    for (int i = 0; i < count; i++) {
        double constant = sources[i] == CHANNEL_CERTAIN ? SATURATED_LOGIT : -SATURATED_LOGIT;
        channels[i] = sources[i] >= 0 ? t_narrow(s, logits, 1, sources[i], 1)
                                      : t_add_scalar(s, zeros, constant);
    }
    return t_cat(s, channels, count, 1);
}
