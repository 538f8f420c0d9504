#include "cameras/change_detection.h"

#include "base/times.h"
#include "cameras/detector.h"

/* After a longer gap, the light has changed too much for a comparison. */
enum { MAX_GAP_MS = 25 * 60 * MILLISECONDS };
/* One odd frame, such as a bird on the lens, does not discard a background. */
enum { MISMATCHES_BEFORE_RESET = 2 };

/* A plume's boxes overlap loosely, and each one that is kept could become an alert of its own. */
static const float MAX_OVERLAP = 0.1F;

void frame_change_free(frame_change *change)
{
    g_clear_pointer(&change->difference, background_difference_free);
    g_clear_pointer(&change->detection, detection_result_free);
    g_free(change);
}

/* Enlarging the decoded frame would cost time and add no detail. */
static int choose_input_size(const model *m, const image *pixels)
{
    return MIN(m->config->size, MAX(pixels->width, pixels->height));
}

static bool is_comparable(const background *reference, struct box letterbox_rect, gint64 time)
{
    return reference && ABS(time - reference->time) <= MAX_GAP_MS &&
           background_has_input_size(reference, (int)letterbox_rect.x_max,
                                     (int)letterbox_rect.y_max);
}

frame_change *change_detect(const model *m, const view *v, const image *pixels, gint64 time,
                            float min_score, GError **error)
{
    struct detect_options options = detect_get_default_options(m->config);
    options.size = choose_input_size(m, pixels);
    options.min_score = MIN(min_score, SUPPORTING_SCORE_FRACTION * m->config->min_score);
    options.iou = MAX_OVERLAP;
    g_autoptr(frame_change) change = g_new0(frame_change, 1);
    change->letterbox_rect = detect_get_letterbox_rect(pixels, options.size);
    if (!v || !is_comparable(v->background, change->letterbox_rect, time))
        return g_steal_pointer(&change);
    change->difference = background_compare(v->background, pixels);
    if (!change->difference || !background_is_ready(v->background))
        return g_steal_pointer(&change);

    g_autoptr(background_input) input = background_input_new(v->background);
    background_write_input(v->background, change->difference, input->values);
    options.background = input;
    change->detection = model_detect(m, pixels, options, error);
    return change->detection ? g_steal_pointer(&change) : NULL;
}

static void reset_background(view *v, struct box letterbox_rect, const image *pixels, gint64 time)
{
    g_clear_pointer(&v->background, background_free);
    v->background = background_new((int)letterbox_rect.x_max, (int)letterbox_rect.y_max);
    g_autoptr(background_difference) first = background_compare(v->background, pixels);
    background_update(v->background, first, time, NULL);
    v->background_mismatch_count = 0;
    v->has_saved_background = false;
}

void change_update_background(const model *m, view *v, const frame_change *change,
                              const image *pixels, gint64 time)
{
    if (!change->difference) {
        /* A long gap forward is conclusive; a frame from the past may only be late. */
        bool is_stale = !v->background || time - v->background->time > MAX_GAP_MS;
        if (is_stale || ++v->background_mismatch_count >= MISMATCHES_BEFORE_RESET)
            reset_background(v, change->letterbox_rect, pixels, time);
        return;
    }
    /* At any sensitivity, so that one replay gives the results of all of them. */
    g_autoptr(GArray) tracked =
        change->detection ? list_normalized_boxes(change->detection,
                                                  SUPPORTING_SCORE_FRACTION * m->config->min_score)
                          : NULL;
    background_update(v->background, change->difference, time, tracked);
    v->background_mismatch_count = 0;
}
