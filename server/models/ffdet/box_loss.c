/* Equation 1 of the MTL-FFDet paper: the assignment of anchors to boxes, and their three losses. */
#include "models/ffdet/ffdet.h"

#include <math.h>

static const float MAX_ANCHOR_RATIO = 4;
static const float LEVEL_BALANCE[DETECTION_LEVELS] = {4, 1, 0.4F};

/* An anchor and its box. Lengths are in cells, and the center is from the cell's corner. */
struct match {
    float center[2], size[2], anchor[2];
};

struct predictions {
    int64_t images, per_image;
    tensor *rows, *level_weights;
    GArray *matches; /* of struct match. For each: */
    GArray *match_rows, *classes,
        *row_weights; /* int64_t, int, and float: 1 / its level's matches */
};

struct level {
    int index, height, width;
    int64_t first_row; /* within an image's */
};

static bool is_anchor_suitable(struct anchor anchor, struct box box)
{
    float scale_x = box_width(box) / anchor.width, scale_y = box_height(box) / anchor.height;
    return MAX(scale_x, scale_y) < MAX_ANCHOR_RATIO && MIN(scale_x, scale_y) > 1 / MAX_ANCHOR_RATIO;
}

/* Each anchor that fits, in the center's cell and in the nearer neighbor along each axis. */
static void assign_anchors(struct predictions *all, const struct level *level,
                           const model_config *config, int image_index,
                           struct labeled_box ground_truth)
{
    float stride = (float)get_level_stride(level->index);
    struct box box = box_scale(ground_truth.box, 1 / stride, 1 / stride);
    float x = (box.x_min + box.x_max) / 2, y = (box.y_min + box.y_max) / 2;
    int column = MIN((int)x, level->width - 1), row = MIN((int)y, level->height - 1);
    int cells[3][2] = {{column, row},
                       {column + (x - (float)column < 0.5F ? -1 : 1), row},
                       {column, row + (y - (float)row < 0.5F ? -1 : 1)}};
    for (int a = 0; a < ANCHORS_PER_LEVEL; a++) {
        struct anchor anchor = config->anchors[level->index][a];
        for (int i = 0; i < 3 && is_anchor_suitable(anchor, ground_truth.box); i++) {
            int cx = cells[i][0], cy = cells[i][1];
            if (cx < 0 || cx >= level->width || cy < 0 || cy >= level->height)
                continue;
            struct match match = {{x - (float)cx, y - (float)cy},
                                  {box_width(box), box_height(box)},
                                  {anchor.width / stride, anchor.height / stride}};
            int64_t cell = (int64_t)cy * level->width + cx;
            int64_t match_row =
                image_index * all->per_image + level->first_row + cell * ANCHORS_PER_LEVEL + a;
            g_array_append_val(all->matches, match);
            g_array_append_val(all->match_rows, match_row);
            g_array_append_val(all->classes, ground_truth.class);
        }
    }
}

static void extend_with_value(GArray *floats, guint length, float value)
{
    while (floats->len < length)
        g_array_append_val(floats, value);
}

static guint count_rows(const tensor *level)
{
    return (guint)(t_size(level, 2) * t_size(level, 3) * ANCHORS_PER_LEVEL);
}

tensor *ffdet_flatten_levels(scope *s, const model_config *config, tensor *const *levels)
{
    tensor *parts[DETECTION_LEVELS];
    for (int level = 0; level < DETECTION_LEVELS; level++)
        parts[level] =
            t_reshape(s, t_channels_last(s, levels[level]),
                      SHAPE(t_size(levels[level], 0), -1, ANCHOR_CLASSES + config->class_count));
    return t_cat(s, parts, DETECTION_LEVELS, 1);
}

tensor *ffdet_get_objectness_weights(scope *s, tensor *const *levels)
{
    g_autoptr(GArray) row_weights = g_array_new(FALSE, FALSE, sizeof(float));
    for (int level = 0; level < DETECTION_LEVELS; level++) {
        guint rows = count_rows(levels[level]);
        extend_with_value(row_weights, row_weights->len + rows, LEVEL_BALANCE[level] / (float)rows);
    }
    return t_from_floats(s, (const float *)row_weights->data, SHAPE(row_weights->len, 1));
}

double ffdet_get_area_fraction(tensor *const *levels)
{
    return (double)(t_size(levels[0], 2) * t_size(levels[0], 3)) *
           pow(get_level_stride(0) / 640.0, 2);
}

static void match_level(struct predictions *all, const model_config *config, int index,
                        tensor *const *levels, const struct train_target *targets)
{
    struct level level = {index, (int)t_size(levels[index], 2), (int)t_size(levels[index], 3), 0};
    for (int finer = 0; finer < index; finer++)
        level.first_row += count_rows(levels[finer]);
    for (int i = 0; i < all->images; i++)
        for (guint b = 0; targets[i].boxes && b < targets[i].boxes->len; b++)
            assign_anchors(all, &level, config, i,
                           g_array_index(targets[i].boxes, struct labeled_box, b));
    guint added = all->matches->len - all->row_weights->len;
    extend_with_value(all->row_weights, all->matches->len, 1 / (float)MAX(added, 1));
}

/* Boxes as centers and sizes, each [M,2]. */
struct boxes {
    tensor *center, *size;
};

static tensor *get_corner(scope *s, struct boxes boxes, double side)
{
    return t_add(s, boxes.center, t_mul_scalar(s, boxes.size, side / 2));
}

static tensor *area(scope *s, tensor *size)
{
    return t_mul(s, t_narrow(s, size, 1, 0, 1), t_narrow(s, size, 1, 1, 1));
}

static tensor *compute_aspect_angle(scope *s, tensor *size)
{
    tensor *height = t_add_scalar(s, t_narrow(s, size, 1, 1, 1), CIOU_EPSILON);
    return t_atan(s, t_div(s, t_narrow(s, size, 1, 0, 1), height));
}

static tensor *compute_squared_length(scope *s, tensor *vectors)
{
    return t_sum_dim(s, t_pow(s, vectors, 2), 1);
}

/* box_ciou(), with gradients. -> [M,1] */
static tensor *compute_ciou(scope *s, struct boxes a, struct boxes b)
{
    tensor *a_min = get_corner(s, a, -1), *a_max = get_corner(s, a, 1);
    tensor *b_min = get_corner(s, b, -1), *b_max = get_corner(s, b, 1);
    tensor *inner = t_sub(s, t_minimum(s, a_max, b_max), t_maximum(s, a_min, b_min));
    tensor *outer = t_sub(s, t_maximum(s, a_max, b_max), t_minimum(s, a_min, b_min));

    tensor *overlap = area(s, t_relu(s, inner));
    tensor *union_size = t_sub(s, t_add(s, area(s, a.size), area(s, b.size)), overlap);
    tensor *iou = t_div(s, overlap, t_add_scalar(s, union_size, CIOU_EPSILON));
    tensor *distance = t_div(s, compute_squared_length(s, t_sub(s, a.center, b.center)),
                             t_add_scalar(s, compute_squared_length(s, outer), CIOU_EPSILON));
    tensor *shape = t_mul_scalar(
        s, t_pow(s, t_sub(s, compute_aspect_angle(s, a.size), compute_aspect_angle(s, b.size)), 2),
        CIOU_SHAPE_FACTOR);
    tensor *alpha = t_div(s, shape, t_add_scalar(s, t_sub(s, shape, iou), 1 + CIOU_EPSILON));
    return t_sub(s, t_sub(s, iou, distance), t_mul(s, t_detach(s, alpha), shape));
}

/* `matched` is the matches' rows. -> [M,1] */
static tensor *compute_match_ciou(scope *s, const GArray *matches, tensor *matched)
{
    tensor *table = t_from_floats(s, (const float *)matches->data, SHAPE(matches->len, 6));
    tensor *doubled = t_mul_scalar(s, t_sigmoid(s, t_narrow(s, matched, 1, ANCHOR_X, 4)), 2);
    struct boxes predicted = {t_add_scalar(s, t_narrow(s, doubled, 1, ANCHOR_X, 2), -0.5),
                              t_mul(s, t_pow(s, t_narrow(s, doubled, 1, ANCHOR_WIDTH, 2), 2),
                                    t_narrow(s, table, 1, 4, 2))};
    return compute_ciou(s, predicted,
                        (struct boxes){t_narrow(s, table, 1, 0, 2), t_narrow(s, table, 1, 2, 2)});
}

/* -> [M,1] */
static tensor *compute_class_losses(scope *s, const GArray *classes, tensor *matched,
                                    int class_count, double positive_weight)
{
    gsize count = classes->len;
    g_autofree float *targets = g_new0(float, count *class_count);
    for (gsize i = 0; i < count; i++)
        targets[i * class_count + g_array_index(classes, int, i)] = 1;
    tensor *losses =
        binary_cross_entropy(s, t_narrow(s, matched, 1, ANCHOR_CLASSES, class_count),
                             t_from_floats(s, targets, SHAPE(count, class_count)), positive_weight);
    return t_mean_dim(s, losses, 1);
}

/*
 * How much each row's objectness counts: [images,rows per image,1]. Not at all where boxes are
 * unknown. Where a dataset leaves some classes out, an unmatched row may have found one of those,
 * so it counts only as far as it names a class that the dataset does label.
 */
static tensor *compute_objectness_weights(scope *s, const struct predictions *all, int class_count,
                                          const struct train_target *targets, tensor *is_matched)
{
    g_autofree float *complete = g_new0(float, all->images);
    g_autofree float *is_labeled = g_new0(float, all->images *class_count);
    for (int i = 0; i < all->images; i++) {
        complete[i] = targets[i].boxes != NULL;
        for (int class = 0; class < class_count && targets[i].boxes; class++) {
            is_labeled[i * class_count + class] = targets[i].is_class_labeled[class];
            complete[i] *= is_labeled[i * class_count + class];
        }
    }
    tensor *class_probabilities =
        t_sigmoid(s, t_narrow(s, t_detach(s, all->rows), 2, ANCHOR_CLASSES, class_count));
    tensor *labeled_probability =
        t_amax(s,
               t_mul(s, class_probabilities,
                     t_from_floats(s, is_labeled, SHAPE(all->images, 1, class_count))),
               2);
    tensor *counts = t_maximum(s, t_maximum(s, labeled_probability, is_matched),
                               t_from_floats(s, complete, SHAPE(all->images, 1, 1)));
    return t_mul(s, counts, all->level_weights);
}

/* [M,1] -> [images,per_image,1]: the highest of each row's matches, and 0 if none is above it. */
static tensor *scatter_to_rows(scope *s, const struct predictions *all, tensor *values,
                               tensor *match_rows)
{
    tensor *rows = t_scatter_max(s, values, match_rows, all->images * all->per_image);
    return t_reshape(s, rows, SHAPE(all->images, all->per_image, 1));
}

/*
 * An alert follows from an image's one highest score, which a mean over thousands of rows hardly
 * trains. So the highest matched row should be 1, and the highest row of a negative 0.
 */
static tensor *compute_peak_loss(scope *s, const struct predictions *all,
                                 const struct train_target *targets, tensor *is_matched)
{
    static const float EXCLUDED_OFFSET = -100;
    g_autofree float *is_positive = g_new0(float, all->images);
    g_autofree float *image_weights = g_new0(float, all->images);
    for (int i = 0; i < all->images; i++) {
        is_positive[i] = targets[i].boxes && targets[i].boxes->len;
        bool is_known = is_positive[i] > 0 || targets[i].image_label == IMAGE_NEGATIVE;
        image_weights[i] = is_known ? 1 / (float)all->images : 0;
    }
    struct shape shape = SHAPE(all->images, 1, 1);
    tensor *labels = t_from_floats(s, is_positive, shape);
    tensor *is_excluded = t_mul(s, labels, one_minus(s, is_matched));
    tensor *logits = t_add(s, t_narrow(s, all->rows, 2, ANCHOR_OBJECT, 1),
                           t_mul_scalar(s, is_excluded, EXCLUDED_OFFSET));
    /* A box that fits no anchor has no row to train. */
    tensor *has_row = t_amax(s, one_minus(s, is_excluded), 1);
    tensor *counts = t_mul(s, t_from_floats(s, image_weights, shape), has_row);
    return t_sum(s, t_mul(s, binary_cross_entropy(s, t_amax(s, logits, 1), labels, 1), counts));
}

struct sums {
    tensor *box, *objectness, *class;
    tensor *is_matched; /* [images,per_image,1], or a scalar 0 */
};

/* Objectness is summed over the images. The others add up each level's mean over its matches. */
static struct sums sum_losses(scope *s, const struct predictions *all, int class_count,
                              const struct train_target *targets, double positive_weight)
{
    tensor *zero = t_from_floats(s, &(float){0}, (struct shape){0});
    struct sums sums = {zero, zero, zero, zero};
    tensor *objectness_targets = zero;
    if (all->matches->len) {
        tensor *rows = t_from_indices(s, (int64_t *)all->match_rows->data, all->match_rows->len);
        tensor *matched = t_index_select(
            s, t_reshape(s, all->rows, SHAPE(-1, ANCHOR_CLASSES + class_count)), rows);
        tensor *row_weights = t_from_floats(s, (const float *)all->row_weights->data,
                                            SHAPE(all->row_weights->len, 1));
        tensor *quality = compute_match_ciou(s, all->matches, matched);
        sums.box = t_sum(s, t_mul(s, one_minus(s, quality), row_weights));
        if (class_count > 1)
            sums.class = t_sum(s, t_mul(s,
                                        compute_class_losses(s, all->classes, matched, class_count,
                                                             positive_weight),
                                        row_weights));
        /* A matched anchor should be as confident as its box is good. */
        objectness_targets = scatter_to_rows(s, all, t_detach(s, quality), rows);
        sums.is_matched = scatter_to_rows(s, all, one_minus(s, t_zeros_like(s, row_weights)), rows);
    }
    tensor *losses = binary_cross_entropy(s, t_narrow(s, all->rows, 2, ANCHOR_OBJECT, 1),
                                          objectness_targets, positive_weight);
    sums.objectness =
        t_sum(s, t_mul(s, losses,
                       compute_objectness_weights(s, all, class_count, targets, sums.is_matched)));
    return sums;
}

void ffdet_add_detection_loss(scope *s, struct loss *loss, const model_config *config,
                              tensor *const *levels, const struct train_target *targets,
                              struct loss_weights loss_weights)
{
    int64_t images = t_size(levels[0], 0);
    int boxed_images = 0;
    for (int64_t i = 0; i < images; i++)
        boxed_images += targets[i].boxes != NULL;
    if (!boxed_images)
        return;

    tensor *rows = ffdet_flatten_levels(s, config, levels);
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(struct match));
    g_autoptr(GArray) match_rows = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) classes = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) row_weights = g_array_new(FALSE, FALSE, sizeof(float));
    struct predictions all = {
        images,  t_size(rows, 1), rows,    ffdet_get_objectness_weights(s, levels),
        matches, match_rows,      classes, row_weights};
    for (int level = 0; level < DETECTION_LEVELS; level++)
        match_level(&all, config, level, levels, targets);
    struct sums sums = sum_losses(s, &all, config->class_count, targets, loss_weights.positive);

    loss_add(s, loss, "box_loss", sums.box, loss_weights.detection * loss_weights.box);
    loss_add(s, loss, "objectness_loss", t_mul_scalar(s, sums.objectness, 1.0 / boxed_images),
             loss_weights.detection * loss_weights.objectness * ffdet_get_area_fraction(levels));
    loss_add(s, loss, "class_loss", sums.class,
             loss_weights.detection * loss_weights.class * config->class_count / 80);
    if (loss_weights.peak > 0)
        loss_add(s, loss, "peak_loss", compute_peak_loss(s, &all, targets, sums.is_matched),
                 loss_weights.detection * loss_weights.peak);
}
