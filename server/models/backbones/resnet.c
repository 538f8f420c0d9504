/* ResNet (He et al., 2016), with a bottleneck's stride on its 3x3 convolution. */
#include "models/backbones/backbone.h"
#include "models/layers.h"

enum { STEM_CHANNELS = 64, EXPANSION = 4 };

static struct node *numbered_conv_norm(graph *g, const char *prefix, int number, struct node *x,
                                       struct conv conv, enum activation activation)
{
    struct layer_names names = {prefix, graph_name(g, "conv%d", number),
                                graph_name(g, "bn%d", number)};
    return conv_norm(g, names, x, conv, activation);
}

/* `spatial` is the block's first 3x3 convolution. */
static struct node *residual_block(graph *g, const char *prefix, struct node *x,
                                   struct conv spatial, bool bottleneck)
{
    struct node *y;
    if (bottleneck) {
        y = numbered_conv_norm(g, prefix, 1, x, (struct conv){.channels = spatial.channels},
                               ACT_RELU);
        y = numbered_conv_norm(g, prefix, 2, y, spatial, ACT_RELU);
        y = numbered_conv_norm(g, prefix, 3, y, (struct conv){.channels = EXPANSION * y->channels},
                               ACT_NONE);
    } else {
        struct conv unstrided = spatial;
        unstrided.stride = 1;
        y = numbered_conv_norm(g, prefix, 1, x, spatial, ACT_RELU);
        y = numbered_conv_norm(g, prefix, 2, y, unstrided, ACT_NONE);
    }
    if (y->channels != x->channels)
        x = conv_norm(g, (struct layer_names){prefix, "downsample.0", "downsample.1"}, x,
                      (struct conv){.channels = y->channels, .stride = spatial.stride}, ACT_NONE);
    return graph_activate(g, graph_add(g, y, x), ACT_RELU);
}

void build_resnet(graph *g, const struct backbone *self, struct backbone_options options,
                  struct features *features)
{
    features->stage[1] = numbered_conv_norm(
        g, BACKBONE_PREFIX, 1, features->stage[0],
        (struct conv){.channels = STEM_CHANNELS, .kernel = 7, .stride = 2}, ACT_RELU);
    struct node *x = graph_max_pool(g, features->stage[1], 3, 2);
    for (int layer = 1; layer <= 4; layer++) {
        g->stage++;
        for (int block = 0; block < self->depths[layer - 1]; block++) {
            struct conv spatial = {.channels = STEM_CHANNELS << (layer - 1),
                                   .kernel = 3,
                                   .stride = layer > 1 && block == 0 ? 2 : 1,
                                   .dilation = backbone_dilation(g, options)};
            x = residual_block(g, graph_name(g, BACKBONE_PREFIX "layer%d.%d.", layer, block), x,
                               spatial, self->bottleneck);
        }
        features->stage[g->stage] = x;
    }
}
