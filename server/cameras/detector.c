#include "cameras/detector.h"

#include <math.h>

/*
 * A model's threshold suits single images, and haze can stay just above it for an hour. Unless the
 * camera sets `min_score`, one of the frames that confirm an alert must exceed it by this factor.
 */
static const float PEAK_FACTOR = 4.0F / 3;
/*
 * The factor beside a camera model, for a detector with a trained classification head. Faint smoke
 * is then the camera model's to find, and a near fire has a certain image score.
 */
static const float SECOND_DETECTOR_PEAK_FACTOR = 2;
/* With this probability of fire for the whole image, a box needs no such margin. */
static const float CERTAIN_IMAGE_SCORE = 0.95F;
/* From a sensitivity of 0 to 1, the threshold's odds fall by this factor. */
static const double SENSITIVITY_RANGE = 10;

/* Of a camera model's size. A 1080p JPEG then decodes at half scale, and needs no resizing. */
static const double MIN_DECODED_FRACTION = 0.92;

static image *decode_frame(const struct frame_detector *detector, GBytes *file, GError **error)
{
    struct resolution needed = predict_get_resolution(&detector->request);
    const model *m = detector->camera_model.model;
    bool needs_all_pixels = !needed.long_side && !needed.short_side && needed.fraction == 0;
    if (m && !needs_all_pixels)
        needed.long_side = MAX(needed.long_side, (int)(MIN_DECODED_FRACTION * m->config->size));
    return image_decode(file, needed, error);
}

static detection_result *detect_in_frame(const struct frame_detector *detector, const image *pixels,
                                         G_GNUC_UNUSED const struct view_match *match,
                                         GError **error)
{
    return predict_detect_image(&detector->request, pixels, error);
}

static float shift_threshold(float threshold, double sensitivity)
{
    if (sensitivity == DEFAULT_SENSITIVITY)
        return threshold;
    double scaled = threshold * pow(SENSITIVITY_RANGE, DEFAULT_SENSITIVITY - sensitivity);
    return (float)(scaled / (scaled + 1 - threshold));
}

struct score_thresholds frame_detector_get_thresholds(const struct frame_detector *detector,
                                                      const camera_config *config,
                                                      double sensitivity)
{
    bool has_own_score = !isnan(config->min_score);
    float single_image = has_own_score ? (float)config->min_score : detector->default_min_score;
    const model *m = detector->camera_model.model;
    bool is_second = m && has_trained_image_head(detector->request.model->config);
    float factor = is_second ? SECOND_DETECTOR_PEAK_FACTOR : PEAK_FACTOR;
    float peak = has_own_score ? 0 : MIN(factor * single_image, 1);
    if (!m)
        return (struct score_thresholds){.single_image = shift_threshold(single_image, sensitivity),
                                         .single_image_peak = shift_threshold(peak, sensitivity)};
    float min_score = m->config->min_score;
    return (struct score_thresholds){
        .single_image = single_image,
        .single_image_peak = peak,
        .camera_model = shift_threshold(SUPPORTING_SCORE_FRACTION * min_score, sensitivity),
        .camera_model_peak = shift_threshold(min_score, sensitivity)};
}

struct frame_detector frame_detector_create(const model_pair *models, const camera_config *config,
                                            double max_sensitivity)
{
    struct named_model single_image = models->single_image;
    struct frame_detector detector = {
        .decode = decode_frame,
        .detect = detect_in_frame,
        .classes = single_image.model->config->classes,
        .default_min_score = single_image.model->config->min_score,
        .request = {.model = single_image.model, .version = single_image.version},
        .camera_model = models->camera_model,
        .max_sensitivity = max_sensitivity};
    struct score_thresholds lowest =
        frame_detector_get_thresholds(&detector, config, max_sensitivity);
    detector.min_change_score = lowest.camera_model;
    detector.request.options = (struct predict_options){.size = config->size,
                                                        .tile = config->tile,
                                                        .has_min_score = true,
                                                        .min_score = lowest.single_image};
    return detector;
}

void select_observations(frame_record *record, const GArray *candidates,
                         struct score_thresholds thresholds, float image_score)
{
    for (guint i = 0; i < candidates->len; i++) {
        const struct observation *candidate = &g_array_index(candidates, struct observation, i);
        if (candidate->score >=
            (candidate->is_change ? thresholds.camera_model : thresholds.single_image))
            g_array_append_vals(record->observations, candidate, 1);
    }
    record->min_peak_score = image_score < CERTAIN_IMAGE_SCORE ? thresholds.single_image_peak : 0;
    record->min_change_peak_score = thresholds.camera_model_peak;
}

GArray *list_normalized_boxes(const detection_result *result, float min_score)
{
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(struct box));
    for (guint i = 0; i < result->detections->len; i++) {
        const struct detection *detection = &g_array_index(result->detections, struct detection, i);
        struct box box = normalize_box(detection->box, result->width, result->height);
        if (detection->score >= min_score)
            g_array_append_val(boxes, box);
    }
    return boxes;
}
