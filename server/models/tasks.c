/* The entry points of classify.h, detect.h and stylize.h, and what they share among models. */
#include "models/architecture.h"
#include "models/stylize.h"

#include <math.h>

struct resolution classify_get_resolution(const model_config *config)
{
    return config->architecture->get_resolution(config);
}

bool model_classify(const model *m, const image *input, float *scores, GError **error)
{
    return m->config->architecture->classify(m, input, scores, error);
}

int classify_get_argmax(const model_config *config, const float *scores)
{
    int best = 0;
    for (int class = 1; class < config->class_count; class++)
        if (scores[class] > scores[best])
            best = class;
    return best;
}

detection_result *model_detect(const model *m, const image *input, struct detect_options options,
                               GError **error)
{
    return m->config->architecture->detect(m, input, options, error);
}

void detection_result_free(detection_result *result)
{
    g_array_unref(result->detections);
    mask_free(result->mask);
    g_free(result);
}

struct detect_options detect_get_default_options(const model_config *config)
{
    return (struct detect_options){
        .size = config->size, .min_score = config->min_score, .iou = 0.45F, .joint = true};
}

struct resolution detect_get_resolution(struct detect_options options)
{
    return (struct resolution){.long_side = options.size};
}

struct box detect_get_letterbox_rect(const image *input, int size)
{
    float scale = (float)size / (float)MAX(input->full_width, input->full_height);
    float width = roundf((float)input->full_width * scale);
    float height = roundf((float)input->full_height * scale);
    return (struct box){0, 0, MAX(1, width), MAX(1, height)};
}

image *model_stylize(model *m, const image *content_image, const image *style_image, GError **error)
{
    return m->config->architecture->stylize(m, content_image, style_image, error);
}

tensor *stylize_create_input(scope *s, const image *content_image, const image *style_image,
                             int width, int height)
{
    const image *images[] = {content_image, style_image};
    gsize area = (gsize)width * height;
    g_autofree float *input = g_new(float, 2 * area * 3);
    for (gsize i = 0; i < 2; i++) {
        g_autoptr(image) resized = image_resize(images[i], width, height);
        model_normalize(resized->pixels, input + i * area * 3, area);
    }
    return t_images(s, input, 2, height, width);
}
