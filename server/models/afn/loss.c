/* Equations 1, 2 and 12 of the AFN paper. The graph reverses the gradient, so the terms add. */
#include "base/names.h"
#include "models/afn/afn.h"

/* `margins` are logits in favour of the images' true domain. */
static tensor *compute_domain_loss(scope *s, tensor *margins, float alpha,
                                   const struct loss_config *options)
{
    tensor *negative_log_likelihood = t_mul_scalar(s, t_log_sigmoid(s, margins), -1);
    if (!options->uses_focal_loss)
        return t_mean(s, negative_log_likelihood);
    tensor *log_incorrect = t_log_sigmoid(s, t_mul_scalar(s, margins, -1));
    tensor *focal_weight = t_exp(s, t_mul_scalar(s, log_incorrect, options->focal_gamma));
    return t_mul_scalar(s, t_mean(s, t_mul(s, focal_weight, negative_log_likelihood)), alpha);
}

/* The fraction of rows, [N,C,1,1], whose highest logit is their label's; for C = 1, is positive. */
static tensor *compute_accuracy(scope *s, tensor *logits, const int *labels)
{
    int64_t rows = t_size(logits, 0), classes = t_size(logits, 1);
    g_autofree float *values = g_new0(float, rows *classes);
    if (!t_read(s, logits, values, rows * classes))
        return NULL;
    float fraction = 0;
    for (int64_t row = 0; row < rows; row++) {
        const float *scores = values + row * classes;
        bool is_correct = labels || scores[0] > 0;
        for (int64_t c = 0; labels && c < classes; c++)
            is_correct &= scores[c] <= scores[labels[row]];
        fraction += is_correct ? 1.0F : 0.0F;
    }
    fraction /= (float)rows;
    return t_from_floats(s, &fraction, SHAPE(1));
}

struct loss afn_compute_loss(scope *s, tensor *const *outputs, const int *labels, int count,
                             const struct loss_config *options, float lambda)
{
    struct loss loss = {0};
    tensor *logits = t_narrow(s, outputs[AFN_LABEL], 0, 0, count);
    loss_add(s, &loss, "label_loss", cross_entropy(s, logits, labels, options->label_smoothing), 1);
    loss_log(&loss, "label_accuracy", compute_accuracy(s, logits, labels));

    tensor *domains = outputs[AFN_DOMAIN];
    if (domains) {
        tensor *margins[2] = {t_mul_scalar(s, t_narrow(s, domains, 0, 0, count), -1),
                              t_narrow(s, domains, 0, count, t_size(domains, 0) - count)};
        tensor *base = compute_domain_loss(s, margins[0], 1 - options->focal_alpha, options);
        tensor *second = compute_domain_loss(s, margins[1], options->focal_alpha, options);
        loss_add(s, &loss, "domain_loss", t_add(s, base, second), lambda);
        loss_log(&loss, "domain_accuracy", compute_accuracy(s, t_cat(s, margins, 2, 0), NULL));
    }
    return loss;
}

/*
 * The soft cross-entropy against the parent's probabilities. On an image without generated fire or
 * smoke, a new class such as "clear" may be correct, so new classes are left out of its softmax.
 */
tensor *afn_compute_retention_loss(scope *s, const struct loss_inputs *inputs,
                                   const model_config *parent)
{
    static const float EXCLUDED_LOGIT = -30;
    const model_config *config = inputs->model_config;
    int sources[MAX_CLASSES], count = inputs->target_count;
    g_autofree float *offsets = g_new0(float, (gsize)count * config->class_count);
    for (int class = 0; class < config->class_count; class++) {
        int parent_class = names_find(parent->classes, config->classes[class]);
        sources[class] = parent_class < 0 ? CHANNEL_IMPOSSIBLE : parent_class;
        for (int i = 0; i < count; i++)
            if (parent_class < 0 && inputs->targets[i].image_label != IMAGE_POSITIVE)
                offsets[i * config->class_count + class] = EXCLUDED_LOGIT;
    }
    tensor *parent_logits =
        gather_channels(s, inputs->teacher_outputs[AFN_LABEL], sources, config->class_count);
    tensor *targets = t_exp(s, t_log_softmax(s, parent_logits, 1));
    tensor *logits = t_add(s, inputs->outputs[AFN_LABEL],
                           t_from_floats(s, offsets, SHAPE(count, config->class_count, 1, 1)));
    return t_mul_scalar(s, t_sum(s, t_mul(s, t_log_softmax(s, logits, 1), targets)), -1.0 / count);
}
