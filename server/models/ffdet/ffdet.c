#include "models/ffdet/ffdet.h"

#include "models/backbones/ghost.h"
#include "models/layers.h"

#include <math.h>

/* An average would dilute a small plume by the frame's size, so a camera model scores each cell. */
static struct node *image_score_head(graph *g, struct node *x, bool is_pooled)
{
    x = silu_conv(g, "presence.1", x, (struct conv){.channels = x->channels / 2});
    return graph_conv(g, "presence.2", is_pooled ? graph_global_average(g, x) : x,
                      (struct conv){.channels = 2, .bias = true});
}

/* The neck's FPN. It replaces the maps in `levels`; the finest gets `channels`. */
static void fuse_upwards(graph *g, struct node *levels[DETECTION_LEVELS], int channels)
{
    for (int level = DETECTION_LEVELS - 2; level >= 0; level--) {
        levels[level + 1] =
            ghost_conv(g, graph_name(g, "neck.up%d.reduce", level), levels[level + 1],
                       (struct conv){.channels = channels << level});
        struct node *concatenated =
            graph_concat2(g, graph_upsample(g, levels[level + 1]), levels[level]);
        levels[level] =
            c3_ghost(g, graph_name(g, "neck.up%d.c3", level), concatenated, channels << level, 1);
    }
}

/* The neck's PAN. */
static void fuse_downwards(graph *g, struct node *levels[DETECTION_LEVELS])
{
    for (int level = 1; level < DETECTION_LEVELS; level++) {
        struct node *finer = levels[level - 1];
        finer = ghost_conv(g, graph_name(g, "neck.down%d.reduce", level), finer,
                           (struct conv){.channels = finer->channels, .kernel = 3, .stride = 2});
        levels[level] = c3_ghost(g, graph_name(g, "neck.down%d.c3", level),
                                 graph_concat2(g, finer, levels[level]), 2 * finer->channels, 1);
    }
}

static struct node *box_head(graph *g, const model_config *config, int level, struct node *x)
{
    int fields = ANCHOR_CLASSES + config->class_count;
    GStrv rows = g_new0(char *, ANCHORS_PER_LEVEL *fields + 1);
    float *bias = g_new0(float, (gsize)ANCHORS_PER_LEVEL *fields);
    for (int row = 0; row < ANCHORS_PER_LEVEL * fields; row++) {
        int anchor = row / fields, field = row % fields;
        /* The priors: eight objects in a 640-pixel image, and classes equally likely. */
        if (field == ANCHOR_OBJECT)
            bias[row] = logf(8 / powf(640.0F / (float)get_level_stride(level), 2));
        if (field >= ANCHOR_CLASSES && config->class_count > 1)
            bias[row] = logf(0.6F / ((float)config->class_count - 0.99999F));
        rows[row] =
            field < ANCHOR_CLASSES
                ? g_strdup_printf("%d field %d", anchor, field)
                : g_strdup_printf("%d class %s", anchor, config->classes[field - ANCHOR_CLASSES]);
    }
    x = named_outputs(g, graph_name(g, "boxes.%d", level), x, rows);
    x->bias->initial = bias;
    return x;
}

/* From stride 8 to MASK_STRIDE. The reader interpolates up to the full size. */
static struct node *mask_head(graph *g, const model_config *config, struct node *x,
                              struct node *fine)
{
    GStrv rows = g_new0(char *, config->mask_count + 2);
    rows[0] = g_strdup("background");
    for (int class = 0; class < config->class_count; class++)
        if (config->mask_channel[class])
            rows[config->mask_channel[class]] = g_strdup_printf("class %s", config->classes[class]);

    x = ghost_conv(g, "mask.1", x, (struct conv){.channels = x->channels / 2, .kernel = 3});
    x = graph_upsample(g, x);
    if (config->has_mask_skip) /* the neck has lost a flame's edges, which the backbone still has */
        x = graph_add(
            g, conv_block(g, "mask.skip", fine, (struct conv){.channels = x->channels}, ACT_RELU),
            x);
    x = silu_conv(g, "mask.2", x, (struct conv){.channels = 16, .kernel = 3});
    return named_outputs(g, "mask.3", x, rows);
}

graph *ffdet_build_graph(const model_config *config)
{
    graph *g = graph_new();
    struct features features =
        backbone_build(g, config->backbone, g->input,
                       (struct backbone_options){.base_channels = config->base_channels});
    /* A camera model trains on crops that are smaller than the pyramid's pooling windows. */
    bool is_pooled = !config->backbone->reads_background;
    struct node *deepest = features.stage[5];
    if (is_pooled)
        deepest = pyramid_pool(g, "pyramid", deepest, 16 * config->base_channels);
    g->outputs[FFDET_BACKBONE] = deepest;
    if (config->has_image_head)
        g->outputs[FFDET_IMAGE_SCORE] = image_score_head(g, deepest, is_pooled);

    struct node *levels[DETECTION_LEVELS] = {features.stage[3], features.stage[4], deepest};
    if (config->has_boxes || config->mask_count)
        fuse_upwards(g, levels, 4 * config->base_channels);
    if (config->has_boxes)
        fuse_downwards(g, levels);
    for (int level = 0; config->has_boxes && level < DETECTION_LEVELS; level++)
        g->outputs[FFDET_BOXES + level] = box_head(g, config, level, levels[level]);
    if (config->mask_count)
        g->outputs[FFDET_MASK] = mask_head(g, config, levels[0], features.stage[2]);
    return g;
}
