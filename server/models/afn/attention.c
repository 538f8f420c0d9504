#include "models/afn/attention.h"

#include "models/layers.h"

#define PREFIX "ascn.attention."

static struct node *gate(graph *g, struct node *x, struct node *logits)
{
    return graph_multiply(g, x, graph_activate(g, logits, ACT_SIGMOID));
}

static struct node *none(G_GNUC_UNUSED graph *g, struct node *x)
{
    return x;
}

static struct node *channel_context(graph *g, const char *name, struct node *x)
{
    struct node *y = conv_block(g, graph_name(g, "%s.reduce", name), x,
                                (struct conv){.channels = x->channels / 4}, ACT_RELU);
    return conv_block(g, graph_name(g, "%s.expand", name), y,
                      (struct conv){.channels = x->channels}, ACT_NONE);
}

/* Multi-scale channel attention (Dai et al., 2021). */
static struct node *ms_cam(graph *g, struct node *x)
{
    struct node *local = channel_context(g, PREFIX "local", x);
    struct node *global = channel_context(g, PREFIX "global", graph_global_average(g, x));
    return gate(g, x, graph_add(g, local, global));
}

/* [N,C,1,1] -> [N,C,1,1] */
static struct node *excitation(graph *g, struct node *x)
{
    struct node *y =
        graph_conv(g, PREFIX "squeeze", x, (struct conv){.channels = x->channels / 16});
    return graph_conv(g, PREFIX "excite", graph_activate(g, y, ACT_RELU),
                      (struct conv){.channels = x->channels});
}

/* Squeeze and excitation (Hu et al., 2018). */
static struct node *se(graph *g, struct node *x)
{
    return gate(g, x, excitation(g, graph_global_average(g, x)));
}

/* CBAM's channel half (Woo et al., 2018). */
static struct node *cam(graph *g, struct node *x)
{
    struct node *peaks =
        graph_reduce(g, OP_MAX, graph_reduce(g, OP_MAX, x, AXIS_HEIGHT), AXIS_WIDTH);
    struct node *from_peaks = excitation(g, peaks);
    return gate(g, x, graph_add(g, from_peaks, excitation(g, graph_global_average(g, x))));
}

/* [N,C,H,W] -> [N,1,H,W], from each pixel's highest and mean channel. */
static struct node *spatial_logits(graph *g, const char *name, struct node *x)
{
    struct node *highest = graph_reduce(g, OP_MAX, x, AXIS_CHANNELS);
    struct node *both = graph_concat2(g, highest, graph_reduce(g, OP_MEAN, x, AXIS_CHANNELS));
    return conv_block(g, name, both, (struct conv){.channels = 1, .kernel = 7}, ACT_NONE);
}

/* CBAM's spatial half. */
static struct node *sam(graph *g, struct node *x)
{
    return gate(g, x, spatial_logits(g, PREFIX "spatial", x));
}

static struct node *cbam(graph *g, struct node *x)
{
    return sam(g, cam(g, x));
}

/* Criss-cross attention, twice with the same weights so that every pixel reaches every other. */
static struct node *ccnet(graph *g, struct node *x)
{
    struct conv narrow = {.channels = x->channels / 8, .bias = true};
    for (int round = 0; round < 2; round++) {
        struct node *query = graph_conv(g, PREFIX "query", x, narrow);
        struct node *key = graph_conv(g, PREFIX "key", x, narrow);
        struct node *value =
            graph_conv(g, PREFIX "value", x, (struct conv){.channels = x->channels, .bias = true});
        struct node *context = graph_criss_cross(g, query, key, value);
        x = graph_add(g, x, graph_gain(g, PREFIX "context", context, 0, true));
    }
    return x;
}

/* Triplet attention (Misra et al., 2021): the mean of SAM across each of the three axes. */
static struct node *ctam(graph *g, struct node *x)
{
    struct node *sum = sam(g, x);
    for (enum axis axis = AXIS_HEIGHT; axis <= AXIS_WIDTH; axis++) {
        struct node *turned = graph_transpose(g, x, axis);
        const char *name = axis == AXIS_HEIGHT ? PREFIX "height" : PREFIX "width";
        turned = gate(g, turned, spatial_logits(g, name, turned));
        sum = graph_add(g, sum, graph_transpose(g, turned, axis));
    }
    return graph_gain(g, PREFIX "mean", sum, 1.0F / 3, false);
}

attention_module attention_find(const char *name)
{
    static const struct {
        const char *name;
        attention_module build;
    } modules[] = {{"none", none}, {"sam", sam},     {"cam", cam},   {"se", se},
                   {"cbam", cbam}, {"ccnet", ccnet}, {"ctam", ctam}, {"ms_cam", ms_cam}};
    for (gsize i = 0; i < G_N_ELEMENTS(modules); i++)
        if (g_strcmp0(modules[i].name, name) == 0)
            return modules[i].build;
    return NULL;
}
