/* Decodes MTL-FFDet's outputs into boxes, a mask and an image score. */

#include "models/ffdet/ffdet.h"

#include <math.h>

enum { MAX_CANDIDATES = 2000 };

static struct box decode_box(const float *logits, struct anchor anchor, int column, int row,
                             int stride)
{
    float x = (2 * sigmoid(logits[ANCHOR_X]) - 0.5F + (float)column) * (float)stride;
    float y = (2 * sigmoid(logits[ANCHOR_Y]) - 0.5F + (float)row) * (float)stride;
    float scale_x = 2 * sigmoid(logits[ANCHOR_WIDTH]), scale_y = 2 * sigmoid(logits[ANCHOR_HEIGHT]);
    float width = scale_x * scale_x * anchor.width, height = scale_y * scale_y * anchor.height;
    return (struct box){x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

/* Adds every anchor and class that is confident enough, with its box cut to `letterbox_rect`. */
static void collect_candidates(GArray *candidates, const model_config *config, int level,
                               struct feature_map map, struct box letterbox_rect, float min_score)
{
    /* Nearly all anchors fail on objectness alone, which needs no exponential. */
    float min_logit = logf(min_score / (1 - min_score)) - 1e-3F;
    const float *logits = map.values;
    for (int i = 0; i < map.height * map.width * ANCHORS_PER_LEVEL;
         i++, logits += ANCHOR_CLASSES + config->class_count) {
        if (logits[ANCHOR_OBJECT] < min_logit)
            continue;
        int cell = i / ANCHORS_PER_LEVEL;
        struct box box = decode_box(logits, config->anchors[level][i % ANCHORS_PER_LEVEL],
                                    cell % map.width, cell / map.width, get_level_stride(level));
        box = box_clip(box, letterbox_rect);
        for (int class = 0; class < config->class_count && box_area(box) > 0; class++) {
            float confidence = sigmoid(logits[ANCHOR_OBJECT]);
            if (config->class_count > 1)
                confidence *= sigmoid(logits[ANCHOR_CLASSES + class]);
            struct detection candidate = {box, class, confidence, NO_MASK_RATIO, confidence};
            if (confidence >= min_score)
                g_array_append_val(candidates, candidate);
        }
        if (candidates->len >= 4 * MAX_CANDIDATES) {
            keep_top_k(candidates, MAX_CANDIDATES);
            min_score = g_array_index(candidates, struct detection, MAX_CANDIDATES - 1).score;
        }
    }
}

/* Between cells `low` and `high` of the logits, at `fraction` of the distance. */
struct interpolation {
    int low, high;
    float fraction;
};

static struct interpolation locate_pixel(int pixel, int pixels, float content_length, int cells)
{
    float position = ((float)pixel + 0.5F) * content_length / (float)pixels / MASK_STRIDE - 0.5F;
    position = CLAMP(position, 0, (float)(cells - 1));
    return (struct interpolation){(int)position, MIN((int)position + 1, cells - 1),
                                  position - floorf(position)};
}

static int find_best_channel(const float *low, const float *high, float fraction, int channels)
{
    int best = 0;
    float best_logit = -INFINITY;
    for (int c = 0; c < channels; c++) {
        float logit = low[c] + fraction * (high[c] - low[c]);
        best = logit > best_logit ? c : best;
        best_logit = MAX(logit, best_logit);
    }
    return best;
}

/* Interpolates the logits over `letterbox_rect` to any size, and takes each pixel's best class. */
static mask *decode_mask(const model_config *config, struct feature_map logits,
                         struct box letterbox_rect, int width, int height)
{
    guint8 mask_values[MAX_CLASSES + 1] = {MASK_BACKGROUND};
    for (int class = 0; class < config->class_count; class++)
        if (config->mask_channel[class])
            mask_values[config->mask_channel[class]] = (guint8)(class + 1);
    g_autofree struct interpolation *columns = g_new(struct interpolation, width);
    for (int x = 0; x < width; x++)
        columns[x] = locate_pixel(x, width, letterbox_rect.x_max, logits.width);

    /* By cell: the first pixel whose `low` is a later cell. */
    g_autofree int *span_ends = g_new0(int, logits.width);
    for (int x = 0; x < width; x++)
        span_ends[columns[x].low] = x + 1;

    mask *m = mask_new(width, height, MASK_BACKGROUND);
    gsize channels = (gsize)logits.channels, pitch = logits.width * channels;
    g_autofree float *row = g_new0(float, pitch);
    for (int y = 0; y < height; y++) {
        struct interpolation rows = locate_pixel(y, height, letterbox_rect.y_max, logits.height);
        const float *above = logits.values + rows.low * pitch;
        const float *below = logits.values + rows.high * pitch;
        for (gsize i = 0; i < pitch; i++)
            row[i] = above[i] + rows.fraction * (below[i] - above[i]);

        for (int x = 0; x < width;) {
            const float *low = row + columns[x].low * channels;
            const float *high = row + columns[x].high * channels;
            int end = span_ends[columns[x].low];
            /* Between two cells of background, so is every pixel. */
            if (!find_best_channel(low, low, 0, logits.channels) &&
                !find_best_channel(high, high, 0, logits.channels))
                x = end;
            for (; x < end; x++)
                m->values[(gsize)y * width + x] =
                    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `x` is below `width` */
                    mask_values[find_best_channel(low, high, columns[x].fraction, logits.channels)];
        }
    }
    return m;
}

/* The segmentation head runs only if a candidate has a class that it knows. */
static bool score_jointly(inference_context *context, const model_config *config,
                          GArray *candidates, struct box letterbox_rect, GError **error)
{
    struct detection *all = (struct detection *)candidates->data;
    bool needed = false;
    for (guint i = 0; i < candidates->len; i++)
        needed |= config->mask_channel[all[i].class] > 0;
    if (!needed)
        return true;

    struct feature_map logits;
    if (!inference_get_output(context, FFDET_MASK, &logits, error))
        return false;
    g_autoptr(mask) m = decode_mask(config, logits, letterbox_rect, (int)letterbox_rect.x_max,
                                    (int)letterbox_rect.y_max);
    for (int class = 0; class < config->class_count; class++)
        if (config->mask_channel[class])
            measure_mask_ratios(candidates, m, class);
    for (guint i = 0; i < candidates->len; i++)
        if (config->mask_channel[all[i].class])
            all[i].score *= compute_joint_factor(all[i].mask_ratio, config->joint_slope);
    return true;
}

static bool find_boxes(inference_context *context, const model_config *config,
                       struct box letterbox_rect, struct detect_options options,
                       detection_result *result, GError **error)
{
    for (int level = 0; config->has_boxes && level < DETECTION_LEVELS; level++) {
        struct feature_map map;
        if (!inference_get_output(context, FFDET_BOXES + level, &map, error) ||
            !model_check_finite(map.values[0], "boxes", error))
            return false;
        collect_candidates(result->detections, config, level, map, letterbox_rect,
                           options.min_score);
    }
    keep_top_k(result->detections, MAX_CANDIDATES);
    if (options.joint && !score_jointly(context, config, result->detections, letterbox_rect, error))
        return false;
    apply_nms(result->detections, options.min_score, options.iou);

    struct box original = {0, 0, (float)result->width, (float)result->height};
    for (guint i = 0; i < result->detections->len; i++) {
        struct box *box = &g_array_index(result->detections, struct detection, i).box;
        *box = box_scale(*box, original.x_max / letterbox_rect.x_max,
                         original.y_max / letterbox_rect.y_max);
        *box = box_clip(*box, original);
    }
    return true;
}

static float find_max_logit(struct feature_map map, int first, int pitch)
{
    float maximum = -INFINITY;
    for (int i = first; i < map.height * map.width * map.channels; i += pitch)
        maximum = MAX(maximum, map.values[i]);
    return maximum;
}

/* By how much any channel beats the first, at any pixel. */
static float find_max_margin(struct feature_map map)
{
    float maximum = -INFINITY;
    for (int i = 0; i < map.height * map.width * map.channels; i++)
        if (i % map.channels)
            maximum = MAX(maximum, map.values[i] - map.values[i - i % map.channels]);
    return maximum;
}

static bool compute_image_score(inference_context *context, const model_config *config,
                                float *image_score, GError **error)
{
    float logit = -INFINITY;
    for (int i = FFDET_IMAGE_SCORE; i <= FFDET_MASK; i++) {
        if (!ffdet_is_in_image_score(config, i))
            continue;
        struct feature_map map;
        if (!inference_get_output(context, i, &map, error) ||
            !model_check_finite(map.values[0], "fire_probability", error))
            return false;
        float best = ffdet_is_box_output(i)
                         ? find_max_logit(map, ANCHOR_OBJECT, ANCHOR_CLASSES + config->class_count)
                         : find_max_margin(map);
        logit = MAX(logit, best);
    }
    *image_score = sigmoid(logit / config->temperature);
    return model_check_finite(*image_score, "fire_probability", error);
}

detection_result *ffdet_detect(const model *m, const image *input, struct detect_options options,
                               GError **error)
{
    g_autoptr(detection_result) result = g_new(detection_result, 1);
    *result = (detection_result){.width = input->full_width,
                                 .height = input->full_height,
                                 .detections = g_array_new(FALSE, FALSE, sizeof(struct detection))};
    struct box letterbox_rect = detect_get_letterbox_rect(input, options.size);
    g_autoptr(inference_context) context = model_begin_inference(
        m, input, options.background, (int)letterbox_rect.x_max, (int)letterbox_rect.y_max, error);
    if (!context || !compute_image_score(context, m->config, &result->image_score, error) ||
        !find_boxes(context, m->config, letterbox_rect, options, result, error))
        return NULL;

    if (options.masks && m->config->mask_count) {
        struct feature_map map;
        if (!inference_get_output(context, FFDET_MASK, &map, error))
            return NULL;
        result->mask = decode_mask(m->config, map, letterbox_rect, result->width, result->height);
    }
    return g_steal_pointer(&result);
}
