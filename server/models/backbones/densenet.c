/* DenseNet (Huang et al., 2017). */
#include "models/backbones/backbone.h"
#include "models/layers.h"

#define FEATURES BACKBONE_PREFIX "features."

enum { STEM_CHANNELS = 64, GROWTH = 32 };

static struct node *norm_relu(graph *g, const char *name, struct node *x)
{
    return graph_activate(g, graph_batch_norm(g, name, x, (struct norm){0}), ACT_RELU);
}

/* [N,C,H,W] -> [N,C+32,H,W] */
static struct node *dense_layer(graph *g, const char *prefix, struct node *x, int dilation)
{
    struct node *y = norm_relu(g, graph_name(g, "%snorm1", prefix), x);
    y = conv_norm(g, (struct layer_names){prefix, "conv1", "norm2"}, y,
                  (struct conv){.channels = 4 * GROWTH}, ACT_RELU);
    y = graph_conv(g, graph_name(g, "%sconv2", prefix), y,
                   (struct conv){.channels = GROWTH, .kernel = 3, .dilation = dilation});
    return graph_concat2(g, x, y);
}

/* [N,C,H,W] -> [N,C/2,H/2,W/2]. Pooling first gives the same result for a quarter of the work. */
static struct node *transition(graph *g, int number, struct node *x)
{
    x = norm_relu(g, graph_name(g, FEATURES "transition%d.norm", number), x);
    x = graph_average_pool(g, x, 2);
    return graph_conv(g, graph_name(g, FEATURES "transition%d.conv", number), x,
                      (struct conv){.channels = x->channels / 2});
}

void build_densenet(graph *g, const struct backbone *self, struct backbone_options options,
                    struct features *features)
{
    struct node *x =
        conv_norm(g, (struct layer_names){FEATURES, "conv0", "norm0"}, features->stage[0],
                  (struct conv){.channels = STEM_CHANNELS, .kernel = 7, .stride = 2}, ACT_RELU);
    features->stage[1] = x;
    for (int block = 1; block <= 4; block++) {
        g->stage++;
        x = block == 1 ? graph_max_pool(g, x, 3, 2) : transition(g, block - 1, x);
        for (int layer = 1; layer <= self->depths[block - 1]; layer++)
            x = dense_layer(g, graph_name(g, FEATURES "denseblock%d.denselayer%d.", block, layer),
                            x, backbone_dilation(g, options));
        features->stage[g->stage] = x;
    }
    features->stage[g->stage] = norm_relu(g, FEATURES "norm5", x);
}
