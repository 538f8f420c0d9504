/* ConvNeXt (Liu et al., 2022): of the backbones here, the one that learns most from few images. */
#include "models/backbones/backbone.h"

enum { PATCH = 4, KERNEL = 7, EXPANSION = 4 };

static struct node *convnext_block(graph *g, const char *name, struct node *x)
{
    int channels = x->channels;
    struct node *y = graph_conv(
        g, graph_name(g, "%s.conv_dw", name), x,
        (struct conv){.channels = channels, .kernel = KERNEL, .groups = channels, .bias = true});
    y = graph_layer_norm(g, graph_name(g, "%s.norm", name), y);
    y = graph_conv(g, graph_name(g, "%s.mlp.fc1", name), y,
                   (struct conv){.channels = EXPANSION * channels, .bias = true});
    y = graph_conv(g, graph_name(g, "%s.mlp.fc2", name), graph_activate(g, y, ACT_GELU),
                   (struct conv){.channels = channels, .bias = true});
    return graph_add(g, y, x);
}

static struct node *patchify(graph *g, const char *name, struct node *x, int side, int channels)
{
    struct conv conv = {channels, .kernel = side, .stride = side, .bias = true,
                        .padding = NO_PADDING};
    return graph_conv(g, name, x, conv);
}

/* Its channels differ in scale a hundredfold, and the layers after a backbone expect them alike. */
static struct node *standardize_channels(graph *g, struct node *x)
{
    int stage = g->stage;
    g->stage = 0;
    x = graph_batch_norm(g, graph_name(g, "standardize.%d", stage), x, (struct norm){0});
    g->stage = stage;
    return x;
}

void build_convnext(graph *g, const struct backbone *self,
                    G_GNUC_UNUSED struct backbone_options options, struct features *features)
{
    struct node *x = patchify(g, BACKBONE_PREFIX "stem.0", features->stage[0], PATCH, self->width);
    x = graph_layer_norm(g, BACKBONE_PREFIX "stem.1", x);
    for (int i = 0; i < 4; i++) {
        g->stage++;
        const char *name = graph_name(g, BACKBONE_PREFIX "stages.%d", i);
        if (i > 0)
            x = patchify(g, graph_name(g, "%s.downsample.1", name),
                         graph_layer_norm(g, graph_name(g, "%s.downsample.0", name), x), 2,
                         2 * x->channels);
        for (int j = 0; j < self->depths[i]; j++)
            x = convnext_block(g, graph_name(g, "%s.blocks.%d", name, j), x);
        features->stage[g->stage] = standardize_channels(g, x);
    }
}
