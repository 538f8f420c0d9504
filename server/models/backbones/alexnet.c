/* AlexNet's convolutions, in torchvision's form but with padded pooling, so any size will do. */
#include "models/backbones/backbone.h"

static struct node *conv_relu(graph *g, int number, struct node *x, struct conv conv)
{
    conv.bias = true;
    return graph_activate(
        g, graph_conv(g, graph_name(g, BACKBONE_PREFIX "features.%d", number), x, conv), ACT_RELU);
}

/* Its first layer has a stride of 4, so it is both of the first two stages. */
void build_alexnet(graph *g, G_GNUC_UNUSED const struct backbone *self,
                   struct backbone_options options, struct features *features)
{
    struct node *x = conv_relu(g, 0, features->stage[0],
                               (struct conv){.channels = 64, .kernel = 11, .stride = 4});
    features->stage[1] = features->stage[2] = x;
    g->stage = 3;
    x = conv_relu(g, 3, graph_max_pool(g, x, 3, 2), (struct conv){.channels = 192, .kernel = 5});
    features->stage[3] = x;
    g->stage = 4;
    x = graph_max_pool(g, x, 3, 2);
    for (int number = 6; number <= 10; number += 2) {
        features->stage[4] = x;
        g->stage += number == 10;
        x = conv_relu(g, number, x,
                      (struct conv){.channels = number == 6 ? 384 : 256,
                                    .kernel = 3,
                                    .dilation = backbone_dilation(g, options)});
    }
    features->stage[5] = graph_max_pool(g, x, 3, 2);
}
