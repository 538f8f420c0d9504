/*
 * The backbone of camera models. It reads a frame and that frame's difference from its view's
 * background, and goes straight to stride 4, so that it is affordable at 1024 pixels. Its dense 3x3
 * convolutions run closer to a CPU's peak rate than depthwise ones do.
 */
#include "models/backbones/backbone.h"
#include "models/layers.h"
#include "vision/background/background.h"

static struct node *build_stem(graph *g, struct node *frame, int channels)
{
    struct node *difference =
        graph_add_input(g, BACKGROUND_INPUT_NAME, BACKGROUND_CHANNELS, BACKGROUND_STRIDE);
    frame = conv_block(
        g, BACKBONE_PREFIX "stem.image", frame,
        (struct conv){.channels = channels, .kernel = 4, .stride = 4, .padding = NO_PADDING},
        ACT_NONE);
    difference =
        conv_block(g, BACKBONE_PREFIX "stem.background", difference,
                   (struct conv){.channels = channels, .kernel = 4, .stride = 2}, ACT_NONE);
    return graph_activate(g, graph_add(g, difference, frame), ACT_RELU);
}

void build_tower(graph *g, const struct backbone *self, struct backbone_options options,
                 struct features *features)
{
    /* In units of the base channel count, for strides 4 to 32. */
    static const int WIDTHS[] = {3, 6, 10, 14};
    struct node *x = features->stage[0];
    for (int i = 0; i < 4; i++) {
        g->stage++;
        struct conv conv = {.channels = WIDTHS[i] * options.base_channels, .kernel = 3};
        struct conv strided = {.channels = conv.channels, .kernel = 3, .stride = 2};
        const char *stage = graph_name(g, BACKBONE_PREFIX "stage%d", g->stage);
        x = i == 0 ? build_stem(g, x, conv.channels)
                   : conv_block(g, graph_name(g, "%s.down", stage), x, strided, ACT_RELU);
        for (int block = 0; block < self->depths[i]; block++) {
            struct node *residual =
                conv_block(g, graph_name(g, "%s.block%d", stage, block), x, conv, ACT_NONE);
            x = graph_activate(g, graph_add(g, residual, x), ACT_RELU);
        }
        features->stage[g->stage] = x;
    }
}
