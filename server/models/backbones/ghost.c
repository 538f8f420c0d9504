#include "models/backbones/ghost.h"

#include "models/backbones/backbone.h"

static struct node *conv_bn_act(graph *g, const char *name, struct node *x, struct conv conv,
                                enum activation activation)
{
    x = graph_conv(g, graph_name(g, "%s.conv", name), x, conv);
    x = graph_batch_norm(g, graph_name(g, "%s.bn", name), x,
                         (struct norm){.epsilon = 1e-3F, .momentum = 0.03F});
    return graph_activate(g, x, activation);
}

static struct node *ghost(graph *g, const char *name, struct node *x, struct conv conv,
                          enum activation activation)
{
    conv.channels /= 2;
    struct conv depthwise = {.channels = conv.channels, .kernel = 5, .groups = conv.channels};
    struct node *primary = conv_bn_act(g, graph_name(g, "%s.primary", name), x, conv, activation);
    struct node *cheap =
        conv_bn_act(g, graph_name(g, "%s.cheap", name), primary, depthwise, activation);
    return graph_concat2(g, primary, cheap);
}

struct node *silu_conv(graph *g, const char *name, struct node *x, struct conv conv)
{
    return conv_bn_act(g, name, x, conv, ACT_SILU);
}

struct node *ghost_conv(graph *g, const char *name, struct node *x, struct conv conv)
{
    return ghost(g, name, x, conv, ACT_SILU);
}

static struct node *ghost_bottleneck(graph *g, const char *name, struct node *x)
{
    struct node *y = ghost(g, graph_name(g, "%s.reduce", name), x,
                           (struct conv){.channels = x->channels / 2}, ACT_SILU);
    y = ghost(g, graph_name(g, "%s.expand", name), y, (struct conv){.channels = x->channels},
              ACT_NONE);
    return graph_add(g, y, x);
}

struct node *c3_ghost(graph *g, const char *name, struct node *x, int channels, int depth)
{
    struct conv half = {.channels = channels / 2};
    struct node *deep = silu_conv(g, graph_name(g, "%s.deep", name), x, half);
    for (int i = 0; i < depth; i++)
        deep = ghost_bottleneck(g, graph_name(g, "%s.bottleneck%d", name, i), deep);
    struct node *bypass = silu_conv(g, graph_name(g, "%s.bypass", name), x, half);
    return silu_conv(g, graph_name(g, "%s.merge", name), graph_concat2(g, deep, bypass),
                     (struct conv){.channels = channels});
}

struct node *pyramid_pool(graph *g, const char *name, struct node *x, int channels)
{
    struct node *levels[4] = {
        silu_conv(g, graph_name(g, "%s.reduce", name), x, (struct conv){.channels = channels / 2})};
    for (int i = 1; i < 4; i++)
        levels[i] = graph_max_pool(g, levels[i - 1], 5, 1);
    return silu_conv(g, graph_name(g, "%s.merge", name), graph_concat(g, levels, 4),
                     (struct conv){.channels = channels});
}

void build_ghost(graph *g, const struct backbone *self, struct backbone_options options,
                 struct features *features)
{
    struct node *x =
        silu_conv(g, BACKBONE_PREFIX "stem", features->stage[0],
                  (struct conv){.channels = options.base_channels, .kernel = 6, .stride = 2});
    features->stage[1] = x;
    for (int i = 0; i < 4; i++) {
        g->stage++;
        x = ghost_conv(g, graph_name(g, BACKBONE_PREFIX "stage%d.down", g->stage), x,
                       (struct conv){.channels = 2 * x->channels,
                                     .kernel = 3,
                                     .stride = 2,
                                     .dilation = backbone_dilation(g, options)});
        x = c3_ghost(g, graph_name(g, BACKBONE_PREFIX "stage%d.c3", g->stage), x, x->channels,
                     self->depths[i]);
        features->stage[g->stage] = x;
    }
}
