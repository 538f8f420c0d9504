#include "inference/tile_merge.h"

/* A box this near to an edge of its view, as a fraction of the view, may be truncated. */
static const float EDGE_MARGIN_FRACTION = 0.03F;
static const float SAME_IOU = 0.35F;

static bool is_truncated(struct tile_detection candidate, struct box frame)
{
    struct box box = candidate.detection.box;
    float margin =
        EDGE_MARGIN_FRACTION * MAX(box_width(candidate.view), box_height(candidate.view));
    return (candidate.view.x_min > frame.x_min && box.x_min < candidate.view.x_min + margin) ||
           (candidate.view.y_min > frame.y_min && box.y_min < candidate.view.y_min + margin) ||
           (candidate.view.x_max < frame.x_max && box.x_max > candidate.view.x_max - margin) ||
           (candidate.view.y_max < frame.y_max && box.y_max > candidate.view.y_max - margin);
}

/* Two views can be compared only within their intersection. */
static bool is_same_object(struct tile_detection a, struct tile_detection b)
{
    struct box shared = box_clip(a.view, b.view);
    return a.detection.class == b.detection.class && box_iou(a.view, b.view) < 0.999F &&
           box_iou(box_clip(a.detection.box, shared), box_clip(b.detection.box, shared)) >=
               SAME_IOU;
}

static int compare_scores_descending(const void *left, const void *right)
{
    float a = ((const struct tile_detection *)left)->detection.score;
    float b = ((const struct tile_detection *)right)->detection.score;
    return (a < b) - (a > b);
}

/* Union-find: the root of an object's candidates is the one with the highest score. */
static guint find_root(const guint *parents, guint i)
{
    while (parents[i] != i)
        i = parents[i];
    return i;
}

/*
 * A tile that holds only a sliver of an object boxes it too loosely to match by IoU. `truncated`
 * is a detection that no view saw whole; `objects` are those with higher scores.
 */
static bool is_sliver(struct detection truncated, const GArray *objects)
{
    static const float MAX_AREA_FRACTION = 0.25F;
    for (guint i = 0; i < objects->len; i++) {
        struct detection object = g_array_index(objects, struct detection, i);
        if (object.class == truncated.class && box_iou(object.box, truncated.box) > 0 &&
            box_area(truncated.box) < MAX_AREA_FRACTION * box_area(object.box))
            return true;
    }
    return false;
}

GArray *tile_merge_detections(GArray *candidates, struct box frame)
{
    enum { MAX_CANDIDATES = 10 * MAX_DETECTIONS };
    g_array_sort(candidates, compare_scores_descending);
    const struct tile_detection *all = (const struct tile_detection *)candidates->data;
    guint count = MIN(candidates->len, MAX_CANDIDATES);
    g_autofree guint *parents = g_new(guint, count);
    for (guint i = 0; i < count; i++) {
        parents[i] = i;
        /* A whole box joins one other whole box at most, so that it cannot chain two objects. */
        bool is_whole = !is_truncated(all[i], frame), has_duplicate = false;
        for (guint j = 0; j < i; j++) {
            bool is_duplicate = is_whole && !is_truncated(all[j], frame);
            if ((has_duplicate && is_duplicate) || !is_same_object(all[i], all[j]))
                continue;
            has_duplicate |= is_duplicate;
            guint a = find_root(parents, i), b = find_root(parents, j);
            parents[MAX(a, b)] = MIN(a, b);
        }
    }

    /* An object gets its best untruncated box, or else the union of its truncated boxes. */
    GArray *objects = g_array_new(FALSE, FALSE, sizeof(struct detection));
    for (guint i = 0; i < count && objects->len < MAX_DETECTIONS; i++) {
        struct detection object = all[i].detection;
        bool is_whole = false;
        for (guint j = i; j < count && parents[i] == i && !is_whole; j++) {
            if (find_root(parents, j) != i)
                continue;
            is_whole = !is_truncated(all[j], frame);
            object.box =
                is_whole ? all[j].detection.box : box_union(object.box, all[j].detection.box);
        }
        if (parents[i] == i && (is_whole || !is_sliver(object, objects)))
            g_array_append_val(objects, object);
    }
    return objects;
}
