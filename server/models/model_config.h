/*
 * The part of a model's card that determines its graph and how its outputs are decoded. It is
 * immutable once its model or job is built, so any thread may read it.
 */
#pragma once

#include "base/json.h"
#include "models/afn/attention.h"
#include "models/backbones/backbone.h"

enum model_task { TASK_CLASSIFY, TASK_DETECT, TASK_STYLIZE };

enum {
    NETWORK_STRIDE = 32, /* inputs are a multiple of this on each side */
    MIN_INPUT_SIZE = 64,
    MAX_INPUT_SIZE = 2048,
    MAX_CLASSES = 250,
    DETECTION_LEVELS = 3,
    ANCHORS_PER_LEVEL = 3,
};

static const double MIN_TEMPERATURE = 0.25, MAX_TEMPERATURE = 4;

struct anchor {
    float width, height; /* in input pixels */
};

typedef struct model_config {
    const struct architecture *architecture;
    enum model_task task; /* that of the architecture */
    const struct backbone *backbone;
    GStrv classes;
    int class_count;
    bool is_class_retained[MAX_CLASSES]; /* kept from its starting model, without examples */
    int size;          /* the input's sides; for MTL-FFDet's predictions, its longer one */
    float temperature; /* divides the logits of AFN's scores, and of MTL-FFDet's image score */

    /* AFN */
    bool has_ddcn, has_ascn, is_grayscale;
    int dilation, dilate_from;
    attention_module attention;
    bool has_domain_discriminator; /* only while training, so never in a card */

    /* MTL-FFDet */
    bool has_boxes, has_image_head; /* which heads it has */
    bool is_image_head_retained; /* it is its starting model's, and did not learn from its data */
    bool has_mask_skip;
    int base_channels;
    struct anchor anchors[DETECTION_LEVELS][ANCHORS_PER_LEVEL];
    int mask_count;                /* classes that the segmentation head knows; 0: no head */
    int mask_channel[MAX_CLASSES]; /* by class; 0, the background's, if it has none */
    int joint_slope;               /* of JM-NMS's factor */
    float min_score;

    /* The stylizer */
    int encoder_stages;
} model_config;

model_config *model_config_from_card(json_t *card, GError **error);
void model_config_free(model_config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_config, model_config_free)

/* Whether a low image score is evidence against the detector's own boxes. */
static inline bool has_trained_image_head(const model_config *config)
{
    return config->has_image_head && !config->is_image_head_retained;
}

graph *model_config_build_graph(const model_config *config);
