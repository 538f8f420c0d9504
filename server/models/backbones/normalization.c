#include "models/backbones/normalization.h"

#include "models/model.h"

/*
 * The weights whose timm config has a mean and a deviation of 0.5. The list is built in because an
 * uploaded file comes without its config. A reference test compares it with timm's.
 */
static const struct {
    const char *hub_name, *stem_weight, *stem_running_mean;
} half_normalized[] = {
    {"timm/mobilenetv4_conv_small.e3600_r256_in1k", "conv_stem.weight", "bn1.running_mean"},
    {"timm/resnet34.ra4_e3600_r224_in1k", "conv1.weight", "bn1.running_mean"},
};

/* stem: [O,3,K,K]. running_mean: [O], of the batch norm that follows it. */
static void fold_into_stem(weights *pretrained, const char *stem_name, const char *mean_name)
{
    const struct weight *stem = weights_find(pretrained, stem_name);
    const struct weight *running_mean = weights_find(pretrained, mean_name);
    if (!stem || !running_mean || stem->shape.rank != 4 ||
        !shape_equal(running_mean->shape, SHAPE(stem->shape.sizes[0])))
        return; /* backbone_load() reports it */

    /* The weights expect -1 for black and 1 for white. */
    float black[3], white[3];
    model_normalize((guint8[]){0, 0, 0}, black, 1);
    model_normalize((guint8[]){255, 255, 255}, white, 1);
    struct shape shape = stem->shape;
    gsize area = (gsize)(shape.sizes[2] * shape.sizes[3]);
    float *values = weight_to_floats(stem), *means = weight_to_floats(running_mean);
    for (gsize i = 0; i < shape_numel(shape); i++) {
        gsize color = i / area % 3, output = i / area / (gsize)shape.sizes[1];
        float scale = 2 / (white[color] - black[color]), shift = -1 - scale * black[color];
        means[output] -= values[i] * shift;
        values[i] *= scale;
    }
    weights_put(pretrained, stem_name, shape, values);
    weights_put(pretrained, mean_name, SHAPE(shape.sizes[0]), means);
}

void backbone_fold_normalization(const char *hub_name, weights *pretrained)
{
    for (gsize i = 0; i < G_N_ELEMENTS(half_normalized); i++)
        if (g_str_equal(hub_name, half_normalized[i].hub_name))
            fold_into_stem(pretrained, half_normalized[i].stem_weight,
                           half_normalized[i].stem_running_mean);
}
