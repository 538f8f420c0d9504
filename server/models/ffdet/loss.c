/* Equations 2 and 3 of the MTL-FFDet paper: the segmentation loss, and the sum over the tasks. */
#include "models/ffdet/ffdet.h"

/* A logit's offset that rules its class out. Finite, so that gradients stay so. */
static const float EXCLUDED_LOGIT = -1e4F;

/* For the images that have a mask: [M,K,H,W], but `known` is [M,1,H,W]. */
struct pixel_targets {
    float *excluded;     /* 0 for the channels that agree with the label, else IMPOSSIBLE */
    float *ground_truth; /* 1 for the labeled class */
    float *known;
};

/* Where a dataset says "background", any class that it does not label may be there too. */
static void fill_pixel_targets(const model_config *config, const struct train_target *target,
                               struct pixel_targets out)
{
    gsize area = (gsize)target->mask->width * target->mask->height;
    const guint8 *values = target->mask->values;
    for (gsize i = 0; i < area; i++) {
        out.known[i] = values[i] != MASK_UNKNOWN;
        out.excluded[i] = values[i] == MASK_BACKGROUND ? 0 : EXCLUDED_LOGIT;
    }
    for (int class = 0; class < config->class_count; class++) {
        gsize plane = config->mask_channel[class] * area;
        int agreeing = target->is_class_labeled[class] ? class + 1 : MASK_BACKGROUND;
        for (gsize i = 0; plane && i < area; i++) {
            out.ground_truth[plane + i] = values[i] == class + 1;
            out.excluded[plane + i] = values[i] == agreeing ? 0 : EXCLUDED_LOGIT;
        }
    }
}

/* [M,K,H,W] -> [1,K,1,1] */
static tensor *sum_by_channel(scope *s, tensor *x)
{
    return t_sum_dim(s, t_sum_dim(s, t_sum_dim(s, x, 3), 2), 0);
}

static void add_segmentation_loss(scope *s, struct loss *loss, const model_config *config,
                                  tensor *logits, const struct train_target *targets,
                                  struct loss_weights loss_weights)
{
    int64_t batch = t_size(logits, 0), channels = t_size(logits, 1), count = 0;
    g_autofree int64_t *masked_indices = g_new(int64_t, batch);
    for (int64_t i = 0; i < batch; i++)
        if (targets[i].mask)
            masked_indices[count++] = i;
    if (!count)
        return;

    /* The masks have the input's size, or already the logits'. */
    const mask *first_mask = targets[masked_indices[0]].mask;
    int64_t height = first_mask->height, width = first_mask->width, area = height * width;
    g_autofree float *excluded = g_new(float, count * channels * area);
    g_autofree float *ground_truth = g_new0(float, count * channels * area);
    g_autofree float *known = g_new(float, count *area);
    g_autofree float *is_labeled = g_new0(float, count *channels);
    for (int64_t i = 0; i < count; i++) {
        const struct train_target *target = &targets[masked_indices[i]];
        int64_t start = i * channels * area;
        fill_pixel_targets(
            config, target,
            (struct pixel_targets){excluded + start, ground_truth + start, known + i * area});
        for (int class = 0; class < config->class_count; class++)
            if (config->mask_channel[class])
                is_labeled[i * channels + config->mask_channel[class]] =
                    target->is_class_labeled[class];
    }
    struct shape shape = SHAPE(count, channels, height, width);
    tensor *is_known = t_from_floats(s, known, SHAPE(count, 1, height, width));
    tensor *is_true = t_from_floats(s, ground_truth, shape);

    logits = t_index_select(s, logits, t_from_indices(s, masked_indices, count));
    if (width != t_size(logits, 3))
        logits = t_upsample_bilinear(s, logits, MASK_STRIDE);
    tensor *log_p = t_log_softmax(s, logits, 1);
    tensor *log_correct = t_logsumexp(s, t_add(s, log_p, t_from_floats(s, excluded, shape)), 1);
    tensor *pixel_loss = t_div(s, t_sum(s, t_mul(s, log_correct, is_known)),
                               t_mul_scalar(s, t_add_scalar(s, t_sum(s, is_known), 1e-6), -1));

    /* 1 - TP / (TP + FP + FN), with probabilities for counts, and one pixel to avoid 0/0. */
    tensor *counted =
        t_mul(s, is_known, t_from_floats(s, is_labeled, SHAPE(count, channels, 1, 1)));
    tensor *p = t_mul(s, t_exp(s, log_p), counted);
    tensor *intersection = sum_by_channel(s, t_mul(s, p, is_true));
    tensor *union_size = t_sub(s, sum_by_channel(s, t_add(s, p, is_true)), intersection);
    tensor *iou = t_div(s, t_add_scalar(s, intersection, 1), t_add_scalar(s, union_size, 1));
    tensor *iou_loss = one_minus(s, t_mean(s, t_narrow(s, iou, 1, 1, channels - 1)));

    loss_add(s, loss, "pixel_loss", pixel_loss, loss_weights.segmentation * loss_weights.pixel);
    loss_add(s, loss, "iou_loss", iou_loss, loss_weights.segmentation * loss_weights.iou);
}

/* Sets each cell of the mask's logits that `box` touches. */
static void fill_box(float *plane, int64_t height, int64_t width, struct box box)
{
    box = box_scale(box, 1.0F / MASK_STRIDE, 1.0F / MASK_STRIDE);
    for (int64_t y = (int64_t)box.y_min; y < MIN((int64_t)ceilf(box.y_max), height); y++)
        for (int64_t x = (int64_t)box.x_min; x < MIN((int64_t)ceilf(box.x_max), width); x++)
            plane[y * width + x] = 1;
}

/* Dice's loss between the max-projections of two sets of maps along `axis`. */
static tensor *compute_projection_loss(scope *s, tensor *a, tensor *b, int axis)
{
    a = t_amax(s, a, axis);
    b = t_amax(s, b, axis);
    tensor *difference = t_sum(s, t_pow(s, t_sub(s, a, b), 2));
    return t_div(s, difference, t_add_scalar(s, t_sum(s, t_add(s, t_pow(s, a, 2), b)), 1));
}

/*
 * An image with boxes but no mask still gives the horizontal and vertical extent of its mask (Tian
 * et al., 2021). Without this, the head never sees the sunsets and lamps of the boxed datasets.
 */
static void add_extent_loss(scope *s, struct loss *loss, const model_config *config, tensor *logits,
                            const struct train_target *targets, double weight)
{
    int64_t batch = t_size(logits, 0), channels = t_size(logits, 1);
    int64_t height = t_size(logits, 2), width = t_size(logits, 3);
    g_autofree float *boxed = g_new0(float, batch * channels * height * width);
    g_autofree float *counted = g_new0(float, batch *channels);
    for (int64_t i = 0; i < batch; i++) {
        const GArray *boxes = targets[i].mask ? NULL : targets[i].boxes;
        for (int class = 0; boxes && class < config->class_count; class++)
            if (config->mask_channel[class])
                counted[i * channels + config->mask_channel[class]] =
                    targets[i].is_class_labeled[class];
        for (guint b = 0; boxes && b < boxes->len; b++) {
            struct labeled_box item = g_array_index(boxes, struct labeled_box, b);
            int64_t plane = i * channels + config->mask_channel[item.class];
            if (config->mask_channel[item.class])
                fill_box(boxed + plane * height * width, height, width, item.box);
        }
    }
    tensor *ground_truth = t_from_floats(s, boxed, SHAPE(batch, channels, height, width));
    tensor *p = t_mul(s, t_exp(s, t_log_softmax(s, logits, 1)),
                      t_from_floats(s, counted, SHAPE(batch, channels, 1, 1)));
    loss_add(s, loss, "extent_loss",
             t_add(s, compute_projection_loss(s, p, ground_truth, 2),
                   compute_projection_loss(s, p, ground_truth, 3)),
             weight);
}

static void add_image_score_loss(scope *s, struct loss *loss, tensor *logits,
                                 const struct train_target *targets, double weight)
{
    g_autofree int *labels = g_new(int, t_size(logits, 0));
    bool any_known = false;
    for (int64_t i = 0; i < t_size(logits, 0); i++) {
        labels[i] = targets[i].image_label;
        any_known |= targets[i].image_label != IMAGE_UNLABELED;
    }
    if (t_size(logits, 2) * t_size(logits, 3) > 1) { /* a map, whose highest cell decides */
        tensor *margins = t_sub(s, t_narrow(s, logits, 1, 1, 1), t_narrow(s, logits, 1, 0, 1));
        tensor *margin = t_amax(s, t_amax(s, margins, 3), 2);
        logits = t_cat(s, (tensor *[]){t_zeros_like(s, margin), margin}, 2, 1);
    }
    if (any_known)
        loss_add(s, loss, "presence_loss", cross_entropy(s, logits, labels, 0), weight);
}

struct loss ffdet_compute_loss(scope *s, const model_config *config, tensor *const *outputs,
                               const struct train_target *targets, struct loss_weights loss_weights)
{
    struct loss loss = {0};
    if (outputs[FFDET_BOXES])
        ffdet_add_detection_loss(s, &loss, config, outputs + FFDET_BOXES, targets, loss_weights);
    if (outputs[FFDET_MASK])
        add_segmentation_loss(s, &loss, config, outputs[FFDET_MASK], targets, loss_weights);
    if (outputs[FFDET_MASK] && loss_weights.extent > 0)
        add_extent_loss(s, &loss, config, outputs[FFDET_MASK], targets,
                        loss_weights.segmentation * loss_weights.extent);
    if (outputs[FFDET_IMAGE_SCORE])
        add_image_score_loss(s, &loss, outputs[FFDET_IMAGE_SCORE], targets,
                             loss_weights.classification);
    return loss;
}
