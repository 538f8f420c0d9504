#include "vision/nms.h"

#include <math.h>

float compute_joint_factor(float mask_ratio, int slope)
{
    return 1 / (1 + expf(-(float)slope * mask_ratio - JOINT_OFFSET));
}

/* [H+1,W+1]: how many pixels above and to the left of each corner have `value`. */
static guint32 *compute_integral_image(const mask *m, guint8 value)
{
    gsize pitch = (gsize)m->width + 1;
    guint32 *counts = g_new0(guint32, pitch * (m->height + 1));
    for (gsize y = 0; y < (gsize)m->height; y++) {
        guint32 in_row = 0;
        for (gsize x = 0; x < (gsize)m->width; x++) {
            in_row += m->values[y * m->width + x] == value;
            counts[(y + 1) * pitch + x + 1] = counts[y * pitch + x + 1] + in_row;
        }
    }
    return counts;
}

void measure_mask_ratios(GArray *detections, const mask *m, int class)
{
    g_autofree guint32 *counts = NULL;
    gsize pitch = (gsize)m->width + 1;
    for (guint i = 0; i < detections->len; i++) {
        struct detection *detection = &g_array_index(detections, struct detection, i);
        if (detection->class != class)
            continue;
        if (!counts)
            counts = compute_integral_image(m, (guint8)(class + 1));
        struct box box = detection->box;
        long left = CLAMP(lroundf(box.x_min), 0, m->width - 1);
        long top = CLAMP(lroundf(box.y_min), 0, m->height - 1);
        long right = CLAMP(lroundf(box.x_max), left + 1, m->width);
        long bottom = CLAMP(lroundf(box.y_max), top + 1, m->height);
        guint32 inside = counts[bottom * pitch + right] - counts[bottom * pitch + left] -
                         counts[top * pitch + right] + counts[top * pitch + left];
        detection->mask_ratio = (float)inside / (float)((right - left) * (bottom - top));
    }
}

static int compare_by_descending_score(const void *left, const void *right)
{
    const struct detection *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

void keep_top_k(GArray *detections, guint count)
{
    g_array_sort(detections, compare_by_descending_score);
    g_array_set_size(detections, MIN(count, detections->len));
}

static bool boxes_overlap(struct box a, struct box b, float max_ciou)
{
    /* CIoU is never above IoU, which costs far less. */
    return box_iou(a, b) >= max_ciou && box_ciou(a, b) >= max_ciou;
}

void apply_nms(GArray *detections, float min_score, float max_ciou)
{
    keep_top_k(detections, detections->len);
    struct detection *items = (struct detection *)detections->data;
    guint kept = 0;
    for (guint i = 0; i < detections->len && kept < MAX_DETECTIONS; i++) {
        bool keep = items[i].score >= min_score;
        for (guint j = 0; j < kept && keep; j++)
            keep = items[j].class != items[i].class ||
                   !boxes_overlap(items[j].box, items[i].box, max_ciou);
        if (keep)
            items[kept++] = items[i];
    }
    g_array_set_size(detections, kept);
}
