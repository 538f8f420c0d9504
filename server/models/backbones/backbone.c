#include "models/backbones/backbone.h"

static const struct backbone backbones[] = {
    {"alexnet", .build = build_alexnet},
    {"convnext_atto", build_convnext, .depths = {2, 2, 6, 2}, .width = 40},
    {"convnext_femto", build_convnext, .depths = {2, 2, 6, 2}, .width = 48},
    {"convnext_pico", build_convnext, .depths = {2, 2, 6, 2}, .width = 64},
    {"convnext_nano", build_convnext, .depths = {2, 2, 8, 2}, .width = 80},
    {"convnext_tiny", build_convnext, .depths = {3, 3, 9, 3}, .width = 96},
    {"densenet121", build_densenet, .depths = {6, 12, 24, 16}},
    {"densenet169", build_densenet, .depths = {6, 12, 32, 32}},
    {"resnet18", build_resnet, .depths = {2, 2, 2, 2}},
    {"resnet34", build_resnet, .depths = {3, 4, 6, 3}},
    {"resnet50", build_resnet, .depths = {3, 4, 6, 3}, .bottleneck = true},
    {"resnet101", build_resnet, .depths = {3, 4, 23, 3}, .bottleneck = true},
    {"mobilenetv4_conv_small", .build = build_mobilenetv4},
    {"ghost", build_ghost, .depths = {1, 2, 3, 1}},
    {"tower", build_tower, .depths = {1, 1, 2, 1}, .reads_background = true},
};

bool backbone_is_pretrained(const char *name)
{
    return g_regex_match_simple("^timm/\\w+\\.\\w+$", name, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW,
                                0);
}

const struct backbone *backbone_find(const char *name, GError **error)
{
    g_autofree char *base_name = g_strdup(name);
    if (backbone_is_pretrained(name)) {
        g_strlcpy(base_name, strchr(name, '/') + 1, strlen(name));
        g_strdelimit(base_name, ".", '\0');
    }
    g_autoptr(GString) known_names = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(backbones); i++) {
        if (g_str_equal(backbones[i].name, base_name))
            return &backbones[i];
        g_string_append_printf(known_names, "%s%s", i ? ", " : "", backbones[i].name);
    }
    return fail_null(error, ERROR_INVALID_ARGUMENT,
                     "there is no backbone '%s'. Use one of %s; or timm/NAME.TAG, such as "
                     "timm/resnet18.a1_in1k, for its ImageNet weights",
                     name, known_names->str);
}

struct features backbone_build(graph *g, const struct backbone *backbone, struct node *x,
                               struct backbone_options options)
{
    struct features features = {.stage = {x}};
    g->stage = 1;
    backbone->build(g, backbone, options, &features);
    g->stage = 0;
    if (options.last_stage)
        graph_truncate_after(g, features.stage[options.last_stage]);
    return features;
}

int backbone_dilation(const graph *g, struct backbone_options options)
{
    return g->stage >= options.dilate_from ? options.dilation : 1;
}

/* [O,3,K,K] -> [O,1,K,K]: what the filters would see in an image whose colors are equal. */
static float *sum_color_channels(const struct weight *stem)
{
    gsize area = (gsize)(stem->shape.sizes[2] * stem->shape.sizes[3]);
    gsize count = shape_numel(stem->shape);
    g_autofree float *colors = weight_to_floats(stem);
    float *grayscale = g_new0(float, count / 3);
    for (gsize i = 0; i < count; i++)
        grayscale[i / (3 * area) * area + i % area] += colors[i];
    return grayscale;
}

/* ConvNeXt scales each channel of a block's last layer, which is the same as scaling its rows. */
static bool fold_layer_scale(const char *name, float *values, struct shape shape,
                             const weights *pretrained, GError **error)
{
    const char *layer = strstr(name, "mlp.fc2.");
    if (!layer)
        return true;
    g_autofree char *scale_name = g_strdup_printf("%.*sgamma", (int)(layer - name), name);
    const struct weight *scale =
        weights_require(pretrained, scale_name, SHAPE(shape.sizes[0]), error);
    g_autofree float *scales = scale ? weight_to_floats(scale) : NULL;
    gsize count = shape_numel(shape), row = count / (gsize)shape.sizes[0];
    for (gsize i = 0; scales && i < count; i++)
        values[i] *= scales[i / row];
    return scales != NULL;
}

bool backbone_load(const graph *g, weights *into, const weights *pretrained, GError **error)
{
    bool is_stem = true;
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        if (!parameter->stage)
            continue;
        const char *name = parameter->name + strlen(BACKBONE_PREFIX);
        struct shape shape = parameter->shape;
        bool is_grayscale = is_stem && shape.sizes[1] == 1;
        is_stem = false;
        if (is_grayscale)
            shape.sizes[1] = 3;
        const struct weight *weight = weights_find(pretrained, name);
        if (weight && weight->shape.rank == 2 && shape.sizes[2] == 1) /* a linear layer */
            shape.rank = 2;
        weight = weights_require(pretrained, name, shape, error);
        if (!weight)
            return false;
        float *values = is_grayscale ? sum_color_channels(weight) : weight_to_floats(weight);
        bool folded = fold_layer_scale(name, values, shape, pretrained, error);
        weights_put(into, parameter->name, parameter->shape, values);
        if (!folded)
            return false;
    }
    return true;
}
