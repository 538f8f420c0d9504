/* The feature extractors that both architectures share. Parameters have timm's names. */
#pragma once

#include "nn/graph.h"

/* Stage 1 is the stem. Stage n ends at stride 2^n; ConvNeXt has no map at stride 2. */
enum { BACKBONE_STAGES = 5 };

struct backbone_options {
    int base_channels;   /* Ghost and tower only: the stem's width */
    int dilation;        /* of the 3x3 convolutions... */
    int dilate_from;     /* ...from this stage on */
    int last_stage;      /* stop after it; 0 for all */
    bool for_classifier; /* include any layers that only widen the last stage */
};

struct features {
    struct node *stage[BACKBONE_STAGES + 1];
};

struct backbone {
    const char *name;
    void (*build)(graph *g, const struct backbone *self, struct backbone_options options,
                  struct features *features);
    int depths[4];
    int width; /* ConvNeXt only: the stem's */
    bool bottleneck;
    bool reads_background; /* it adds a second input, which only a camera can fill */
};

/* Takes a bare name, "resnet18", or a hub name, "timm/resnet18.a1_in1k". */
const struct backbone *backbone_find(const char *name, GError **error);
bool backbone_is_pretrained(const char *name);

struct features backbone_build(graph *g, const struct backbone *backbone, struct node *x,
                               struct backbone_options options);

/* Sets a graph's backbone from timm's weights. For a grayscale input, the stem's colors are summed.
 */
bool backbone_load(const graph *g, weights *into, const weights *pretrained, GError **error);

/* For the builders, which start from features->stage[0] and set g->stage as they go. */

#define BACKBONE_PREFIX "backbone."

void build_alexnet(graph *g, const struct backbone *self, struct backbone_options options,
                   struct features *features);
void build_convnext(graph *g, const struct backbone *self, struct backbone_options options,
                    struct features *features);
void build_densenet(graph *g, const struct backbone *self, struct backbone_options options,
                    struct features *features);
void build_resnet(graph *g, const struct backbone *self, struct backbone_options options,
                  struct features *features);
void build_mobilenetv4(graph *g, const struct backbone *self, struct backbone_options options,
                       struct features *features);
void build_tower(graph *g, const struct backbone *self, struct backbone_options options,
                 struct features *features);
void build_ghost(graph *g, const struct backbone *self, struct backbone_options options,
                 struct features *features);

int backbone_dilation(const graph *g, struct backbone_options options);
