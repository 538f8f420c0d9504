#include "models/stylizer/stylizer.h"

#include "models/card_fields.h"
#include "models/export.h"
#include "models/stylize.h"
#include "nn/torch/composite.h"

#include <math.h>

enum { MAX_ENCODER_STAGES = 4 };

enum stylizer_output {
    STYLIZER_IMAGES, /* [N,3,H,W], normalized like the input */
    STYLIZER_TARGET, /* the decoder's input features */
    STYLIZER_STAGES, /* one for each encoder stage; these need no style images */
};

static bool parse_config(model_config *config, const json_t *card, GError **error)
{
    if (config->backbone->build == build_convnext)
        return card_reject_field(error, "backbone",
                                 "one with a map at stride 2, so not a ConvNeXt");
    return card_read_integer(card, "encoder_stages", 2, MAX_ENCODER_STAGES, &config->encoder_stages,
                             error);
}

static struct node *decoder_conv(graph *g, int number, struct node *x, int channels)
{
    x = graph_conv(
        g, graph_name(g, "decoder.%d", number), graph_reflection_pad(g, x),
        (struct conv){.channels = channels, .kernel = 3, .bias = true, .padding = NO_PADDING});
    x->weight->spread *= sqrtf(6); /* He initialization: no batch norm restores the scale */
    return x;
}

static graph *build_graph(const model_config *config)
{
    graph *g = graph_new();
    struct features features = backbone_build(
        g, config->backbone, g->input,
        (struct backbone_options){.base_channels = 32, .last_stage = config->encoder_stages});
    for (int stage = 1; stage <= config->encoder_stages; stage++)
        g->outputs[STYLIZER_STAGES + stage - 1] = features.stage[stage];
    struct node *x = graph_adain(g, features.stage[config->encoder_stages]);
    g->outputs[STYLIZER_TARGET] = x;

    int number = 1;
    for (int stage = config->encoder_stages; stage >= 0; stage--) {
        for (int i = 0; i < (stage >= 2 ? 2 : 1); i++)
            x = graph_activate(g, decoder_conv(g, number++, x, 16 << stage), ACT_RELU);
        x = stage ? graph_upsample(g, x) : x;
    }
    g->outputs[STYLIZER_IMAGES] = decoder_conv(g, number, x, 3);
    g->outputs[STYLIZER_IMAGES]->weight->spread /= 8;
    return g;
}

static struct resolution get_resolution(const model_config *config)
{
    return (struct resolution){.short_side = config->size};
}

static struct dimensions get_input_size(const model_config *config,
                                        G_GNUC_UNUSED const image *input)
{
    return (struct dimensions){config->size, config->size};
}

/* Random crops are stretched to a square, so both sides keep a margin of resolution. */
static struct dimensions get_cached_size(const model_config *config, struct dimensions original)
{
    int side = config->size * 2;
    return (struct dimensions){MIN(original.width, side), MIN(original.height, side)};
}

/* Relative to the target's energy, as a backbone's stages differ in scale far more than VGG's. */
static tensor *compute_relative_error(scope *s, tensor *x, tensor *target)
{
    tensor *energy = t_add_scalar(s, t_mean(s, t_pow(s, target, 2)), 1e-6);
    return t_div(s, t_mean(s, t_pow(s, t_sub(s, x, target), 2)), energy);
}

/* generated: [N,C,H,W]. inputs: [2N,C,H,W], whose second half is the style images'. */
static tensor *compute_style_error(scope *s, tensor *generated, tensor *inputs)
{
    int64_t count = t_size(generated, 0);
    struct moments actual = t_moments(s, generated);
    struct moments expected = t_moments(s, t_narrow(s, inputs, 0, count, count));
    return compute_relative_error(s, t_cat(s, (tensor *[]){actual.mean, actual.deviation}, 2, 1),
                                  t_cat(s, (tensor *[]){expected.mean, expected.deviation}, 2, 1));
}

static struct loss compute_loss(scope *s, const struct loss_inputs *inputs)
{
    tensor *const *outputs = inputs->outputs;
    tensor *encoded[GRAPH_MAX_OUTPUTS];
    network_forward(s, inputs->net, &outputs[STYLIZER_IMAGES],
                    (struct forward_options){.outputs = ~0U << STYLIZER_STAGES}, encoded);
    /* A strided stem is insensitive to single pixels, so pixel statistics count as a layer. */
    tensor *style_error = compute_style_error(s, outputs[STYLIZER_IMAGES], inputs->images);
    tensor *deepest = NULL;
    for (int i = STYLIZER_STAGES; i < GRAPH_MAX_OUTPUTS && encoded[i]; i++) {
        style_error = t_add(s, style_error, compute_style_error(s, encoded[i], outputs[i]));
        deepest = encoded[i];
    }
    struct loss loss = {0};
    loss_add(s, &loss, "content_loss", compute_relative_error(s, deepest, outputs[STYLIZER_TARGET]),
             1);
    loss_add(s, &loss, "style_loss", style_error, inputs->loss_config->style_weight);
    return loss;
}

static int scale_to_stride(int length, double scale)
{
    return MAX(1, (int)round(length * scale / NETWORK_STRIDE)) * NETWORK_STRIDE;
}

static image *stylize_image(model *m, const image *content_image, const image *style_image,
                            GError **error)
{
    const network *net = model_get_network(m, error);
    if (!net)
        return NULL;
    int long_side = MAX(content_image->width, content_image->height);
    double scale = MIN(1, (double)STYLIZE_LONG_SIDE / long_side);
    int width = scale_to_stride(content_image->width, scale);
    int height = scale_to_stride(content_image->height, scale);
    gsize area = (gsize)width * height;

    g_autoptr(scope) s = device_open_scope((struct scope_options){0});
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    tensor *input = stylize_create_input(s, content_image, style_image, width, height);
    network_forward(s, net, &input, (struct forward_options){.outputs = 1U << STYLIZER_IMAGES},
                    outputs);
    g_autofree float *values = g_new0(float, 3 * area);
    t_read(s, t_channels_last(s, outputs[STYLIZER_IMAGES]), values, (int64_t)(3 * area));
    if (!scope_check(s, error))
        return NULL;
    g_autoptr(image) stylized = image_new(width, height);
    model_denormalize(values, stylized->pixels, area);
    return image_resize(stylized, content_image->width, content_image->height);
}

static void export_onnx(onnx_builder *b, const model *m)
{
    struct exported_image content = export_add_image(b, "image");
    struct exported_image style = export_add_image(b, "style");
    onnx_value pair = onnx_concat(b, 0, (onnx_value[]){content.normalized, style.normalized, NULL});
    onnx_value outputs[GRAPH_MAX_OUTPUTS];
    export_add_network(b, m, pair, 1U << STYLIZER_IMAGES, outputs);
    onnx_add_output(b, "stylized", ONNX_UINT8, "1,height,width,3",
                    export_denormalize(b, outputs[STYLIZER_IMAGES], content.size));
}

const struct architecture stylizer_architecture = {
    .name = "stylizer",
    .task = TASK_STYLIZE,
    .parse_config = parse_config,
    .build_graph = build_graph,
    .get_resolution = get_resolution,
    .get_input_size = get_input_size,
    .get_cached_size = get_cached_size,
    .compute_loss = compute_loss,
    .stylize = stylize_image,
    .export_onnx = export_onnx,
};
