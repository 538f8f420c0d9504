#include "models/explain.h"

#include "models/afn/afn.h"
#include "models/detect.h"
#include "models/ffdet/ffdet.h"

#include <math.h>

enum { POWER_ITERATIONS = 50 };

/* Black at zero, and white at the highest value. */
static image *render_heatmap(const float *values, int width, int height)
{
    float maximum = 1e-20F;
    for (int i = 0; i < width * height; i++)
        maximum = MAX(maximum, values[i]);
    image *heatmap = image_new(width, height);
    for (gsize i = 0; i < (gsize)width * height; i++)
        memset(heatmap->pixels + 3 * i, (int)lroundf(255 * values[i] / maximum), 3);
    return heatmap;
}

/* Returns the class's logit. `outputs` gets the rest, and *input the image as a leaf. */
static tensor *score_class(scope *s, const network *net, const image *square, int class,
                           bool guided, tensor **input, tensor **outputs)
{
    gsize area = (gsize)square->width * square->height;
    g_autofree float *pixels = g_new(float, 3 * area);
    model_normalize(square->pixels, pixels, area);
    *input = t_parameter(s, t_images(s, pixels, 1, square->height, square->width), true);
    network_forward(s, net, input, (struct forward_options){.outputs = ~0U, .guided = guided},
                    outputs);
    return t_sum(s, t_narrow(s, outputs[AFN_LABEL], 1, class, 1));
}

/* The branches' last maps have the same size, so they count as one layer with all their channels.
 */
image *compute_grad_cam(model *m, const image *square, int class, GError **error)
{
    const network *net = model_get_network(m, error);
    if (!net)
        return NULL;
    g_autoptr(scope) s = device_open_scope((struct scope_options){.gradients = true});
    tensor *input, *outputs[GRAPH_MAX_OUTPUTS], *weighted[2];
    tensor *score = score_class(s, net, square, class, false, &input, outputs);
    int branches = 0;
    for (int i = AFN_DDCN; i <= AFN_ASCN; i++)
        if (outputs[i])
            weighted[branches++] =
                t_mul(s, outputs[i], t_global_avg_pool(s, t_gradient(s, score, outputs[i])));

    int side = m->config->size / NETWORK_STRIDE;
    g_autofree float *heat = g_new0(float, side *side);
    t_read(s, t_relu(s, t_sum_dim(s, t_cat(s, weighted, branches, 1), 1)), heat, side * side);
    return scope_check(s, error) ? render_heatmap(heat, side, side) : NULL;
}

image *compute_guided_grad_cam(model *m, const image *square, int class, GError **error)
{
    g_autoptr(image) coarse = compute_grad_cam(m, square, class, error);
    if (!coarse)
        return NULL;
    g_autoptr(scope) s = device_open_scope((struct scope_options){.gradients = true});
    tensor *input, *outputs[GRAPH_MAX_OUTPUTS];
    tensor *score =
        score_class(s, model_get_network(m, NULL), square, class, true, &input, outputs);
    gsize count = (gsize)3 * square->width * square->height;
    g_autofree float *values = g_new0(float, count);
    t_read(s, t_channels_last(s, t_gradient(s, score, input)), values, (int64_t)count);
    if (!scope_check(s, error))
        return NULL;

    image *result = image_resize(coarse, square->width, square->height);
    double energy = 1e-30;
    for (gsize i = 0; i < count; i++) {
        values[i] *= (float)result->pixels[i];
        energy += (double)values[i] * values[i] / (double)count;
    }
    /* Five deviations reach black or white. */
    for (gsize i = 0; i < count; i++)
        result->pixels[i] =
            (guint8)lround(fmin(fmax(128 + 25.5 * values[i] / sqrt(energy), 0), 255));
    return result;
}

/* [cells,channels], with each channel's mean taken away. */
static float *center_channels(struct feature_map map)
{
    int cells = map.width * map.height;
    float *centered = g_memdup2(map.values, (gsize)cells * map.channels * sizeof *centered);
    for (int c = 0; c < map.channels; c++) {
        float mean = 0;
        for (int i = 0; i < cells; i++)
            mean += map.values[i * map.channels + c] / (float)cells;
        for (int i = 0; i < cells; i++)
            centered[i * map.channels + c] -= mean;
    }
    return centered;
}

/* Each cell's projection, by power iteration. Its sign is arbitrary. */
static float *compute_first_component(struct feature_map map)
{
    int cells = map.width * map.height;
    g_autofree float *centered = center_channels(map);
    float *projection = g_new0(float, cells);
    for (int i = 0; i < cells * map.channels; i++)
        projection[i / map.channels] += centered[i] * centered[i];
    for (int iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        g_autofree float *direction = g_new0(float, map.channels);
        for (int i = 0; i < cells; i++)
            for (int c = 0; c < map.channels; c++)
                direction[c] += projection[i] * centered[i * map.channels + c];
        float length = 1e-30F;
        for (int c = 0; c < map.channels; c++)
            length = hypotf(length, direction[c]);
        for (int i = 0; i < cells; i++) {
            projection[i] = 0;
            for (int c = 0; c < map.channels; c++)
                projection[i] += centered[i * map.channels + c] * direction[c];
            projection[i] /= length;
        }
    }
    return projection;
}

/* Each anchor's objectness, times the projection of the backbone's cell that it is in. */
static bool add_objectness_correlation(inference_context *context, const model_config *config,
                                       const float *projection, int width, float *correlation,
                                       GError **error)
{
    for (int level = 0; level < DETECTION_LEVELS; level++) {
        struct feature_map map;
        if (!inference_get_output(context, FFDET_BOXES + level, &map, error))
            return false;
        int upscale = map.width / width;
        for (int i = 0; i < map.height * map.width * ANCHORS_PER_LEVEL; i++) {
            int cell = i / ANCHORS_PER_LEVEL, row = cell / map.width / upscale,
                column = cell % map.width / upscale;
            float logit = map.values[i * (ANCHOR_CLASSES + config->class_count) + ANCHOR_OBJECT];
            *correlation += projection[row * width + column] * sigmoid(logit);
        }
    }
    return true;
}

image *compute_eigen_cam(const model *m, const image *input, GError **error)
{
    struct box letterbox_rect = detect_get_letterbox_rect(input, m->config->size);
    int width = (int)letterbox_rect.x_max, height = (int)letterbox_rect.y_max;
    g_autoptr(inference_context) context =
        model_begin_inference(m, input, NULL, width, height, error);
    struct feature_map map;
    if (!context || !inference_get_output(context, FFDET_BACKBONE, &map, error))
        return NULL;
    g_autofree float *heat = compute_first_component(map);
    /* The sign that correlates with objectness; without that head, the one with positive skew. */
    float correlation = 0;
    if (m->config->has_boxes &&
        !add_objectness_correlation(context, m->config, heat, map.width, &correlation, error))
        return NULL;
    for (int i = 0; !m->config->has_boxes && i < map.width * map.height; i++)
        correlation += powf(heat[i], 3);
    for (int i = 0; i < map.width * map.height; i++)
        heat[i] = MAX(0, correlation < 0 ? -heat[i] : heat[i]);
    g_autoptr(image) cells = render_heatmap(heat, map.width, map.height);

    /* The last row or column of cells reaches into the padding. */
    image *covered = image_new(width, height);
    image_resample(cells,
                   (struct region){0, 0, letterbox_rect.x_max / NETWORK_STRIDE,
                                   letterbox_rect.y_max / NETWORK_STRIDE},
                   covered->pixels, width, width, height);
    return covered;
}
