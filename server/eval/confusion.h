/* A confusion matrix, and the scores that follow from it. The caller does any locking. */
#pragma once

#include "eval/metrics.h"

typedef struct confusion {
    int class_count;
    gint64 counts[]; /* [actual][predicted] */
} confusion;

confusion *confusion_new(int class_count);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(confusion, g_free)

static inline gint64 *confusion_cell(confusion *matrix, int actual, int predicted)
{
    return &matrix->counts[actual * matrix->class_count + predicted];
}

gint64 confusion_get_total(const confusion *matrix);

/* Sets scores->labels, with a copy of `matrix`. `is_positive` is by class. */
void score_labels(metrics *scores, confusion *matrix, const bool *is_positive);

/* Sets scores->pixels. Class 0 is the background. */
void score_pixels(metrics *scores, confusion *matrix);
