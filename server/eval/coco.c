#include "eval/coco.h"

#include "base/names.h"

#include <math.h>

enum { IOU_THRESHOLDS = 10, RECALL_LEVELS = 101, MAX_DETECTIONS_PER_IMAGE = 100 };

static const struct area_range {
    double min, max;
} area_ranges[BOX_SIZE_COUNT] = {
    [BOX_SIZE_ALL] = {0, 1e10},
    [BOX_SIZE_SMALL] = {0, 32 * 32},
    [BOX_SIZE_MEDIUM] = {32 * 32, 96 * 96},
    [BOX_SIZE_LARGE] = {96 * 96, 1e10},
};

enum outcome { FALSE_POSITIVE, TRUE_POSITIVE, IGNORED };

struct matched_detection {
    float score;
    guint8 outcome[IOU_THRESHOLDS];
};

/* Detections over many images, and the number of ground-truth boxes that they could match. */
struct ranking {
    GArray *detections; /* of struct matched_detection */
    int ground_truth_count;
};

static double compute_area(struct box box)
{
    return ((double)box.x_max - box.x_min) * ((double)box.y_max - box.y_min);
}

static bool is_in_range(struct box box, const struct area_range *range)
{
    return compute_area(box) >= range->min && compute_area(box) <= range->max;
}

static bool is_counted(struct labeled_box ground_truth, const struct area_range *range)
{
    return !ground_truth.crowd && is_in_range(ground_truth.box, range);
}

/* The IoU; for a crowd, the fraction of `box` inside it. */
static double compute_overlap(struct box box, struct labeled_box ground_truth)
{
    double intersection = compute_area(box_clip(box, ground_truth.box));
    if (ground_truth.crowd)
        return intersection / compute_area(box);
    return intersection / (compute_area(box) + compute_area(ground_truth.box) - intersection);
}

/* The unmatched ground truth that `box` overlaps most, or -1. A counted one takes precedence. */
static int find_best_match(struct box box, const GArray *ground_truth, const bool *is_matched,
                           double min_iou, const struct area_range *range)
{
    for (int counted = 1; counted >= 0; counted--) {
        int best = -1;
        double best_iou = min_iou;
        for (guint i = 0; i < ground_truth->len; i++) {
            struct labeled_box candidate = g_array_index(ground_truth, struct labeled_box, i);
            bool is_available = candidate.crowd || !is_matched[i];
            double iou = compute_overlap(box, candidate);
            if (is_available && is_counted(candidate, range) == counted && iou >= best_iou) {
                best = (int)i;
                best_iou = iou;
            }
        }
        if (best >= 0)
            return best;
    }
    return -1;
}

static enum outcome match_detection(struct box box, const GArray *ground_truth, bool *is_matched,
                                    double min_iou, const struct area_range *range)
{
    int match = find_best_match(box, ground_truth, is_matched, min_iou, range);
    if (match < 0)
        return is_in_range(box, range) ? FALSE_POSITIVE : IGNORED;
    is_matched[match] = true;
    bool counts = is_counted(g_array_index(ground_truth, struct labeled_box, match), range);
    return counts ? TRUE_POSITIVE : IGNORED;
}

/* Adds the image's detections and ground truth of this class to `ranking`. */
static void match_image(struct ranking *ranking, const struct coco_image *input, int class,
                        const struct area_range *range)
{
    g_autoptr(GArray) ground_truth = g_array_new(FALSE, FALSE, sizeof(struct labeled_box));
    for (guint i = 0; i < input->ground_truth->len; i++) {
        struct labeled_box item = g_array_index(input->ground_truth, struct labeled_box, i);
        if (item.class == class) {
            g_array_append_val(ground_truth, item);
            ranking->ground_truth_count += is_counted(item, range);
        }
    }

    /* [threshold,ground truth] */
    g_autofree bool *is_matched = g_new0(bool, (gsize)IOU_THRESHOLDS * ground_truth->len + 1);
    guint limit = ranking->detections->len + MAX_DETECTIONS_PER_IMAGE;
    for (guint i = 0; i < input->detections->len && ranking->detections->len < limit; i++) {
        struct detection detection = g_array_index(input->detections, struct detection, i);
        if (detection.class != class)
            continue;
        struct matched_detection matched = {.score = detection.score};
        for (gsize t = 0; t < IOU_THRESHOLDS; t++) {
            double min_iou = 0.5 + (double)t * ((0.95 - 0.5) / (IOU_THRESHOLDS - 1));
            matched.outcome[t] = match_detection(
                detection.box, ground_truth, is_matched + t * ground_truth->len, min_iou, range);
        }
        g_array_append_val(ranking->detections, matched);
    }
}

static int compare_scores_descending(const void *left, const void *right)
{
    const struct matched_detection *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

static const struct matched_detection *get_detection(struct ranking ranking, guint index)
{
    return &g_array_index(ranking.detections, struct matched_detection, index);
}

struct curve {
    double average_precision, max_recall;
    double envelope[RECALL_LEVELS]; /* the best precision at this recall or a higher one */
};

/* `ranking` is sorted, and has ground truth. */
static struct curve compute_curve(struct ranking ranking, int threshold_index)
{
    /* By level, the best precision among the points that reach no higher level. */
    double best_precision[RECALL_LEVELS] = {0};
    double true_positives = 0, false_positives = 0;
    int level = 0;
    for (guint i = 0; i < ranking.detections->len; i++) {
        enum outcome outcome = get_detection(ranking, i)->outcome[threshold_index];
        true_positives += outcome == TRUE_POSITIVE;
        false_positives += outcome == FALSE_POSITIVE;
        double recall = true_positives / ranking.ground_truth_count;
        while (level + 1 < RECALL_LEVELS && recall >= (level + 1) * 0.01)
            level++;
        if (outcome == TRUE_POSITIVE) {
            double precision = true_positives / (true_positives + false_positives);
            best_precision[level] = MAX(best_precision[level], precision);
        }
    }
    struct curve curve = {.max_recall = true_positives / ranking.ground_truth_count};
    double envelope = 0;
    for (level = RECALL_LEVELS - 1; level >= 0; level--) {
        envelope = MAX(envelope, best_precision[level]);
        curve.envelope[level] = envelope;
        curve.average_precision += envelope / RECALL_LEVELS;
    }
    return curve;
}

static void store_curve(struct class_metrics *out, const struct curve *curve)
{
    out->has_curve = true;
    for (gsize i = 0; i < PR_CURVE_POINTS; i++)
        out->curve[i] = curve->envelope[2 * i];
}

void score_class_curve(struct class_metrics *out, const float *probabilities, const bool *is_member,
                       guint count)
{
    g_autoptr(GArray) detections = g_array_new(FALSE, FALSE, sizeof(struct matched_detection));
    struct ranking ranking = {.detections = detections};
    for (guint i = 0; i < count; i++) {
        struct matched_detection matched = {
            .score = probabilities[i], .outcome = {is_member[i] ? TRUE_POSITIVE : FALSE_POSITIVE}};
        g_array_append_val(detections, matched);
        ranking.ground_truth_count += is_member[i];
    }
    if (!ranking.ground_truth_count)
        return;
    g_array_sort(detections, compare_scores_descending);
    struct curve curve = compute_curve(ranking, 0);
    store_curve(out, &curve);
}

/* The threshold with the best F1 at an IoU of 0.5; NAN without a true positive. */
static double find_best_min_score(struct ranking ranking)
{
    g_array_sort(ranking.detections, compare_scores_descending);
    double true_positives = 0, predicted_count = 0, best_f1 = 0;
    float min_score = NAN;
    for (guint i = 0; i < ranking.detections->len; i++) {
        const struct matched_detection *detection = get_detection(ranking, i);
        true_positives += detection->outcome[0] == TRUE_POSITIVE;
        predicted_count += detection->outcome[0] != IGNORED;
        double denominator = predicted_count + ranking.ground_truth_count;
        if (2 * true_positives <= best_f1 * denominator)
            continue;
        best_f1 = 2 * true_positives / denominator;
        /* Midway to the next lower score, which matters when the two are far apart. */
        float next = i + 1 < ranking.detections->len ? get_detection(ranking, i + 1)->score : 0;
        min_score = (detection->score + next) / 2;
    }
    return min_score;
}

static void score_size(struct class_metrics *out, struct ranking ranking, enum box_size size)
{
    double precision = 0, recall = 0;
    for (int t = 0; t < IOU_THRESHOLDS; t++) {
        struct curve curve = compute_curve(ranking, t);
        precision += curve.average_precision / IOU_THRESHOLDS;
        recall += curve.max_recall / IOU_THRESHOLDS;
        if (t == 0 && size == BOX_SIZE_ALL) {
            out->boxes.ap50 = MIN(curve.average_precision, 1);
            store_curve(out, &curve);
        }
    }
    out->boxes.average_precision[size] = MIN(precision, 1);
    out->boxes.average_recall[size] = MIN(recall, 1);
}

/* Also adds the class's detections, at all sizes, to `all_classes`. */
static void score_class(struct class_metrics *out, const struct coco_image *images,
                        guint image_count, int class, struct ranking *all_classes)
{
    for (enum box_size size = 0; size < BOX_SIZE_COUNT; size++) {
        g_autoptr(GArray) detections = g_array_new(FALSE, FALSE, sizeof(struct matched_detection));
        struct ranking ranking = {.detections = detections};
        for (guint i = 0; i < image_count; i++)
            if (images[i].is_class_labeled[class])
                match_image(&ranking, &images[i], class, &area_ranges[size]);
        g_array_sort(detections, compare_scores_descending);
        if (ranking.ground_truth_count)
            score_size(out, ranking, size);
        if (size == BOX_SIZE_ALL) {
            g_array_append_vals(all_classes->detections, detections->data, detections->len);
            all_classes->ground_truth_count += ranking.ground_truth_count;
        }
    }
}

/* Sets `mean`, a member of scores->boxes.mean, from that member of each class that has it. */
static void average_over_classes(const metrics *scores, double *mean)
{
    glong offset = (const char *)mean - (const char *)&scores->boxes.mean;
    double sum = 0, count = 0;
    for (int class = 0; class < names_count(scores->classes); class++) {
        double value = G_STRUCT_MEMBER(double, &scores->by_class[class].boxes, offset);
        if (!isnan(value)) {
            sum += value;
            count++;
        }
    }
    *mean = count > 0 ? sum / count : NAN;
}

void score_boxes(metrics *scores, const struct coco_image *images, guint image_count)
{
    g_autoptr(GArray) detections = g_array_new(FALSE, FALSE, sizeof(struct matched_detection));
    struct ranking all_classes = {.detections = detections};
    for (int class = 0; class < names_count(scores->classes); class++)
        score_class(&scores->by_class[class], images, image_count, class, &all_classes);

    scores->has_curves = scores->boxes.is_set = true;
    scores->boxes.best_min_score = find_best_min_score(all_classes);
    average_over_classes(scores, &scores->boxes.mean.ap50);
    for (enum box_size size = 0; size < BOX_SIZE_COUNT; size++) {
        average_over_classes(scores, &scores->boxes.mean.average_precision[size]);
        average_over_classes(scores, &scores->boxes.mean.average_recall[size]);
    }
}

struct box_errors count_box_errors(const struct coco_image *input, int class_count, float min_score)
{
    g_autoptr(GArray) detections = g_array_new(FALSE, FALSE, sizeof(struct matched_detection));
    struct ranking ranking = {.detections = detections};
    for (int class = 0; class < class_count; class++)
        if (input->is_class_labeled[class])
            match_image(&ranking, input, class, &area_ranges[BOX_SIZE_ALL]);

    struct box_errors errors = {.false_negatives = ranking.ground_truth_count};
    double near_miss_scores = 0;
    for (guint i = 0; i < detections->len; i++) {
        const struct matched_detection *detection = get_detection(ranking, i);
        bool is_reported = detection->score >= min_score;
        if (detection->outcome[0] == FALSE_POSITIVE && is_reported) {
            errors.false_positives++;
            errors.severity += detection->score;
        } else if (detection->outcome[0] == TRUE_POSITIVE && is_reported) {
            errors.false_negatives--;
        } else if (detection->outcome[0] == TRUE_POSITIVE) {
            near_miss_scores += detection->score;
        }
    }
    errors.severity += errors.false_negatives - near_miss_scores;
    return errors;
}
