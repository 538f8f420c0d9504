#include "models/afn/afn.h"

#include "models/layers.h"

static const float DROPOUT = 0.3F;

/* [N,3,H,W] -> [N,1,H,W], by a convolution that never learns. */
static struct node *to_grayscale(graph *g, struct node *rgb)
{
    static const float luma[3] = {0.299F, 0.587F, 0.114F};
    struct node *x = graph_conv(g, "grey", rgb, (struct conv){.channels = 1});
    x->weight->trainable = false;
    x->weight->initial = g_memdup2(luma, sizeof luma);
    return x;
}

/* The densely dilated convolutional network: abstract features, at stride 32. */
static struct node *ddcn(graph *g, const model_config *config)
{
    struct backbone_options options = {.base_channels = 32,
                                       .dilation = config->dilation,
                                       .dilate_from = config->dilate_from,
                                       .for_classifier = true};
    struct node *x = config->is_grayscale ? to_grayscale(g, g->input) : g->input;
    return backbone_build(g, config->backbone, x, options).stage[BACKBONE_STAGES];
}

static struct node *conv_relu(graph *g, const char *name, struct node *x, int channels)
{
    x = graph_conv(g, name, x, (struct conv){.channels = channels, .kernel = 3, .bias = true});
    return graph_activate(g, x, ACT_RELU);
}

/* The attention-based skip connection network: colors and contours, at stride 32. */
static struct node *ascn(graph *g, const model_config *config)
{
    struct node *x = conv_block(g, "ascn.1", g->input,
                                (struct conv){.channels = 64, .kernel = 7, .stride = 4}, ACT_RELU);
    x = graph_max_pool(g, x, 3, 2);
    x = conv_block(g, "ascn.2", x, (struct conv){.channels = 128, .kernel = 5}, ACT_RELU);
    struct node *skip = graph_max_pool(g, x, 3, 2);
    x = conv_relu(g, "ascn.3", skip, 192);
    x = conv_relu(g, "ascn.4", x, 192);
    x = conv_relu(g, "ascn.5", x, 128);
    return graph_max_pool(g, graph_add(g, config->attention(g, x), skip), 3, 2);
}

static struct node *label_predictor(graph *g, const model_config *config, struct node *x)
{
    x = conv_block(g, "label.1", x, (struct conv){.channels = 256}, ACT_RELU);
    x = graph_dropout(g, x, DROPOUT);
    x = conv_block(g, "label.2", x, (struct conv){.channels = 128}, ACT_RELU);
    x = graph_dropout(g, x, DROPOUT);
    return named_outputs(g, "label.3", x, g_strdupv(config->classes));
}

static struct node *domain_head(graph *g, struct node *x)
{
    x = graph_reverse_gradient(g, x);
    x = conv_block(g, "domain.1", x, (struct conv){.channels = 128}, ACT_RELU);
    return graph_conv(g, "domain.2", x, (struct conv){.channels = 1, .bias = true});
}

graph *afn_build_graph(const model_config *config)
{
    graph *g = graph_new();
    struct node *pooled[2];
    int branches = 0;
    if (config->has_ddcn) {
        g->outputs[AFN_DDCN] = ddcn(g, config);
        pooled[branches++] = graph_global_average(g, g->outputs[AFN_DDCN]);
    }
    if (config->has_ascn) {
        g->outputs[AFN_ASCN] = ascn(g, config);
        pooled[branches++] = graph_global_average(g, g->outputs[AFN_ASCN]);
    }
    struct node *fused = graph_concat(g, pooled, branches);
    g->outputs[AFN_LABEL] = label_predictor(g, config, fused);
    if (config->has_domain_discriminator)
        g->outputs[AFN_DOMAIN] = domain_head(g, fused);
    return g;
}
