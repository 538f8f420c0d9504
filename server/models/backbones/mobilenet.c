/* MobileNetV4-Conv-Small (Qin et al., 2024): nothing but convolutions and ReLU, so fast on CPUs. */
#include "models/backbones/backbone.h"
#include "models/layers.h"

enum { STEM_CHANNELS = 32, CLASSIFIER_CHANNELS = 960, BLOCKS_PER_STAGE = 6 };

/* Stages 2 and 3: the width of a 3x3 convolution, then of a 1x1. */
static const int plain_stages[2][2] = {{32, 32}, {96, 64}};

/* Stages 4 and 5. A kernel of 0 leaves that depthwise convolution out. */
static const struct bottleneck {
    int start_kernel, middle_kernel, expanded, channels;
} bottleneck_stages[2][BLOCKS_PER_STAGE] = {
    {{5, 5, 192, 96},
     {0, 3, 192, 96},
     {0, 3, 192, 96},
     {0, 3, 192, 96},
     {0, 3, 192, 96},
     {3, 0, 384, 96}},
    {{3, 3, 576, 128},
     {5, 5, 512, 128},
     {0, 5, 512, 128},
     {0, 5, 384, 128},
     {0, 3, 512, 128},
     {0, 3, 512, 128}},
};

static const char *format_block_name(graph *g, int group, int block)
{
    return graph_name(g, BACKBONE_PREFIX "blocks.%d.%d", group, block);
}

static struct node *conv_bn_relu(graph *g, const char *name, struct node *x, struct conv conv)
{
    return conv_norm(g, (struct layer_names){name, ".conv", ".bn1"}, x, conv, ACT_RELU);
}

static struct conv depthwise(const struct node *x, int kernel, int stride, int dilation)
{
    return (struct conv){.channels = x->channels,
                         .kernel = kernel,
                         .stride = stride,
                         .dilation = kernel == 3 ? dilation : 1,
                         .groups = x->channels};
}

static struct node *inverted_bottleneck(graph *g, const char *name, struct node *x,
                                        struct bottleneck block, int stride, int dilation)
{
    struct node *y = x;
    if (block.start_kernel)
        y = conv_block(g, graph_name(g, "%s.dw_start", name), y,
                       depthwise(y, block.start_kernel, 1, dilation), ACT_NONE);
    y = conv_block(g, graph_name(g, "%s.pw_exp", name), y,
                   (struct conv){.channels = block.expanded}, ACT_RELU);
    if (block.middle_kernel)
        y = conv_block(g, graph_name(g, "%s.dw_mid", name), y,
                       depthwise(y, block.middle_kernel, stride, dilation), ACT_RELU);
    y = conv_block(g, graph_name(g, "%s.pw_proj", name), y,
                   (struct conv){.channels = block.channels}, ACT_NONE);
    return stride == 1 ? graph_add(g, y, x) : y;
}

void build_mobilenetv4(graph *g, G_GNUC_UNUSED const struct backbone *self,
                       struct backbone_options options, struct features *features)
{
    struct node *x =
        conv_norm(g, (struct layer_names){BACKBONE_PREFIX, "conv_stem", "bn1"}, features->stage[0],
                  (struct conv){.channels = STEM_CHANNELS, .kernel = 3, .stride = 2}, ACT_RELU);
    features->stage[1] = x;
    for (int group = 0; group < 2; group++) {
        g->stage++;
        x = conv_bn_relu(g, format_block_name(g, group, 0), x,
                         (struct conv){.channels = plain_stages[group][0],
                                       .kernel = 3,
                                       .stride = 2,
                                       .dilation = backbone_dilation(g, options)});
        x = conv_bn_relu(g, format_block_name(g, group, 1), x,
                         (struct conv){.channels = plain_stages[group][1]});
        features->stage[g->stage] = x;
    }
    for (int group = 2; group < 4; group++) {
        g->stage++;
        for (int i = 0; i < BLOCKS_PER_STAGE; i++)
            x = inverted_bottleneck(g, format_block_name(g, group, i), x,
                                    bottleneck_stages[group - 2][i], i == 0 ? 2 : 1,
                                    backbone_dilation(g, options));
        features->stage[g->stage] = x;
    }
    if (options.for_classifier)
        features->stage[g->stage] = conv_bn_relu(g, format_block_name(g, 4, 0), x,
                                                 (struct conv){.channels = CLASSIFIER_CHANNELS});
}
