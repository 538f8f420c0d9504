#include "eval/confusion.h"

#include <math.h>

static gsize get_byte_count(int class_count)
{
    return sizeof(confusion) + (gsize)class_count * class_count * sizeof(gint64);
}

confusion *confusion_new(int class_count)
{
    confusion *matrix = g_malloc0(get_byte_count(class_count));
    matrix->class_count = class_count;
    return matrix;
}

gint64 confusion_get_total(const confusion *matrix)
{
    gint64 total = 0;
    for (int i = 0; i < matrix->class_count * matrix->class_count; i++)
        total += matrix->counts[i];
    return total;
}

static double divide_or_nan(double numerator, double denominator)
{
    return denominator > 0 ? numerator / denominator : NAN;
}

static double compute_accuracy(confusion *matrix)
{
    gint64 correct_count = 0;
    for (int i = 0; i < matrix->class_count; i++)
        correct_count += *confusion_cell(matrix, i, i);
    return divide_or_nan((double)correct_count, (double)confusion_get_total(matrix));
}

void score_labels(metrics *scores, confusion *matrix, const bool *is_positive)
{
    double binary[2][2] = {0}; /* [actually positive][predicted positive] */
    for (int actual = 0; actual < matrix->class_count; actual++)
        for (int predicted = 0; predicted < matrix->class_count; predicted++)
            binary[is_positive[actual]][is_positive[predicted]] +=
                (double)*confusion_cell(matrix, actual, predicted);
    double true_positives = binary[1][1], false_negatives = binary[1][0];
    double false_positives = binary[0][1], true_negatives = binary[0][0];

    scores->labels.is_set = true;
    scores->labels.accuracy = compute_accuracy(matrix);
    scores->labels.detection_rate = divide_or_nan(true_positives, true_positives + false_negatives);
    scores->labels.false_alarm_rate =
        divide_or_nan(false_positives, false_positives + true_negatives);
    scores->labels.precision = divide_or_nan(true_positives, true_positives + false_positives);
    scores->labels.f1 =
        divide_or_nan(2 * true_positives, 2 * true_positives + false_negatives + false_positives);
    scores->labels.confusion = g_memdup2(matrix, get_byte_count(matrix->class_count));
}

void score_pixels(metrics *scores, confusion *matrix)
{
    double iou_sum = 0, class_count = 0;
    /* The background comes last, so that `iou` is the mean without it. */
    for (int class = matrix->class_count - 1; class >= 0; class--) {
        if (class == 0)
            scores->pixels.iou = divide_or_nan(iou_sum, class_count);
        gint64 intersection = *confusion_cell(matrix, class, class);
        gint64 union_count = -intersection;
        for (int other = 0; other < matrix->class_count; other++)
            union_count +=
                *confusion_cell(matrix, class, other) + *confusion_cell(matrix, other, class);
        if (union_count) {
            iou_sum += (double)intersection / (double)union_count;
            class_count++;
        }
    }
    scores->pixels.is_set = true;
    scores->pixels.miou = divide_or_nan(iou_sum, class_count);
    scores->pixels.accuracy = compute_accuracy(matrix);
}
