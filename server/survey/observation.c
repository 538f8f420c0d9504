#include "survey/observation.h"

#include "vision/draw.h"

#include <math.h>

enum { CROP_WIDTH = 480, CROP_HEIGHT = 360, CROP_SOURCE_LONG_SIDE = 1920 };

/* Boxes closer than this fraction of the image's longer side belong to one fire. */
static const float MAX_GAP_FRACTION = 0.08F;

static float get_gap(struct box a, struct box b)
{
    float horizontal = MAX(a.x_min - b.x_max, b.x_min - a.x_max);
    float vertical = MAX(a.y_min - b.y_max, b.y_min - a.y_max);
    return hypotf(MAX(horizontal, 0), MAX(vertical, 0));
}

static void clear_observation(void *pointer)
{
    struct survey_observation *observation = pointer;
    g_clear_pointer(&observation->crop, g_bytes_unref);
}

static void absorb_observation(struct survey_observation *target,
                               const struct survey_observation *source)
{
    target->extent = box_union(target->extent, source->extent);
    for (int class = 0; class < MAX_CLASSES; class++)
        target->has_class[class] |= source->has_class[class];
}

/* Merges one pair of groups that are close together into the better one. False if there is none. */
static bool merge_close_pair(GArray *observations, float max_gap)
{
    struct survey_observation *items = (struct survey_observation *)observations->data;
    for (guint i = 0; i < observations->len; i++) {
        for (guint j = i + 1; j < observations->len; j++) {
            if (get_gap(items[i].extent, items[j].extent) > max_gap)
                continue;
            absorb_observation(&items[i], &items[j]);
            g_array_remove_index(observations, j);
            return true;
        }
    }
    return false;
}

static GArray *group_detections(const detection_result *result)
{
    GArray *observations = g_array_new(FALSE, FALSE, sizeof(struct survey_observation));
    g_array_set_clear_func(observations, clear_observation);
    for (guint i = 0; i < result->detections->len; i++) {
        struct detection detection = g_array_index(result->detections, struct detection, i);
        struct survey_observation observation = {.best = detection, .extent = detection.box};
        observation.has_class[detection.class] = true;
        g_array_append_val(observations, observation);
    }
    float max_gap = MAX_GAP_FRACTION * (float)MAX(result->width, result->height);
    while (merge_close_pair(observations, max_gap))
        continue;
    return observations;
}

/* Twice the extent, in the crop's aspect ratio where the image allows. In full-size pixels. */
static struct box choose_crop_box(struct box extent, const image *source)
{
    float zoom = 2 * MAX(box_width(extent) / CROP_WIDTH, box_height(extent) / CROP_HEIGHT);
    float width = MIN(MAX(zoom, 1) * CROP_WIDTH, (float)source->full_width);
    float height = MIN(MAX(zoom, 1) * CROP_HEIGHT, (float)source->full_height);
    float x =
        CLAMP((extent.x_min + extent.x_max - width) / 2, 0, (float)source->full_width - width);
    float y =
        CLAMP((extent.y_min + extent.y_max - height) / 2, 0, (float)source->full_height - height);
    return (struct box){x, y, x + width, y + height};
}

static GBytes *render_crop(const image *source, struct box extent, const detection_result *result,
                           const model_config *config, GError **error)
{
    struct box view = choose_crop_box(extent, source);
    float scale = MIN(1, MIN(CROP_WIDTH / box_width(view), CROP_HEIGHT / box_height(view)));
    g_autoptr(image) crop = image_new(MAX(1, (int)roundf(box_width(view) * scale)),
                                      MAX(1, (int)roundf(box_height(view) * scale)));
    struct box source_box = box_scale(view, (float)source->width / (float)source->full_width,
                                      (float)source->height / (float)source->full_height);
    image_resample(source, box_to_region(source_box), crop->pixels, crop->width, crop->width,
                   crop->height);
    for (guint i = result->detections->len; i-- > 0;) { /* the highest scores are drawn last */
        struct detection detection = g_array_index(result->detections, struct detection, i);
        if (get_gap(detection.box, extent) > 0)
            continue;
        struct box box =
            box_scale(box_translate(detection.box, -view.x_min, -view.y_min), scale, scale);
        g_autofree char *caption =
            g_strdup_printf("%s %.2f", config->classes[detection.class], (double)detection.score);
        draw_box(crop, box_to_region(box), detection.class, caption);
    }
    return image_encode_jpeg(crop, error);
}

static bool needs_sharper_source(const image *input)
{
    return input->width < input->full_width &&
           MAX(input->width, input->height) < CROP_SOURCE_LONG_SIDE;
}

survey_frame *survey_examine_frame(const struct predict_request *request, struct camera_pose pose,
                                   GError **error)
{
    g_autoptr(image) decoded = request->pixels ? NULL : predict_decode_image(request, error);
    const image *input = request->pixels ? request->pixels : decoded;
    g_autoptr(detection_result) result = input ? predict_detect_image(request, input, error) : NULL;
    if (!result)
        return NULL;
    g_autoptr(survey_frame) frame = g_new(survey_frame, 1);
    *frame = (survey_frame){result->width, result->height, pose, group_detections(result)};

    if (frame->observations->len && decoded && needs_sharper_source(decoded)) {
        image_free(decoded);
        input = decoded = image_decode(
            request->file, (struct resolution){.long_side = CROP_SOURCE_LONG_SIDE}, error);
        if (!input)
            return NULL;
    }
    for (guint i = 0; i < frame->observations->len; i++) {
        struct survey_observation *observation =
            &g_array_index(frame->observations, struct survey_observation, i);
        observation->location =
            locate_box(&pose, observation->best.box, frame->width, frame->height);
        observation->crop =
            render_crop(input, observation->extent, result, request->model->config, error);
        if (!observation->crop)
            return NULL;
    }
    return g_steal_pointer(&frame);
}

void survey_frame_free(survey_frame *frame)
{
    g_array_unref(frame->observations);
    g_free(frame);
}
