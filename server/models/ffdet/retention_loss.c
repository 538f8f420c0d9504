/* Distillation from the model that a fine-tune started from, whose classes and heads may differ. */
#include "base/names.h"
#include "models/ffdet/ffdet.h"

/* `level` is the parent's; the result has the student's channels. */
static tensor *align_box_level(scope *s, tensor *level, const model_config *config,
                               const model_config *parent)
{
    int sources[ANCHORS_PER_LEVEL * (ANCHOR_CLASSES + MAX_CLASSES)], count = 0;
    for (int anchor = 0; anchor < ANCHORS_PER_LEVEL; anchor++) {
        int first = anchor * (ANCHOR_CLASSES + parent->class_count);
        for (int field = 0; field < ANCHOR_CLASSES; field++)
            sources[count++] = first + field;
        for (int class = 0; class < config->class_count; class++) {
            int parent_class = names_find(parent->classes, config->classes[class]);
            if (parent_class < 0)
                sources[count++] = CHANNEL_IMPOSSIBLE;
            else if (parent->class_count == 1) /* its class logit was never trained */
                sources[count++] = CHANNEL_CERTAIN;
            else
                sources[count++] = first + ANCHOR_CLASSES + parent_class;
        }
    }
    return gather_channels(s, level, sources, count);
}

static tensor *align_mask(scope *s, tensor *logits, const model_config *config,
                          const model_config *parent)
{
    int sources[1 + MAX_CLASSES] = {0};
    for (int class = 0; class < config->class_count; class++) {
        int parent_class = names_find(parent->classes, config->classes[class]);
        int channel = parent_class < 0 ? 0 : parent->mask_channel[parent_class];
        if (config->mask_channel[class])
            sources[config->mask_channel[class]] = channel ? channel : CHANNEL_IMPOSSIBLE;
    }
    return gather_channels(s, logits, sources, 1 + config->mask_count);
}

tensor *ffdet_compute_retention_loss(scope *s, const struct loss_inputs *inputs,
                                     const model_config *parent)
{
    const model_config *config = inputs->model_config;
    tensor *outputs[GRAPH_MAX_OUTPUTS] = {0}, *aligned[GRAPH_MAX_OUTPUTS] = {0};
    bool shares_a_head = false;
    for (int i = FFDET_IMAGE_SCORE; i <= FFDET_MASK; i++) {
        if (!inputs->outputs[i] || !inputs->teacher_outputs[i])
            continue;
        shares_a_head = true;
        outputs[i] = inputs->outputs[i];
        aligned[i] = inputs->teacher_outputs[i];
        if (i == FFDET_MASK)
            aligned[i] = align_mask(s, aligned[i], config, parent);
        else if (i != FFDET_IMAGE_SCORE)
            aligned[i] = align_box_level(s, aligned[i], config, parent);
    }
    struct loss_weights loss_weights = inputs->loss_config->weights;
    loss_weights.teacher = 1;
    struct loss loss = {0};
    if (shares_a_head)
        ffdet_add_teacher_loss(s, &loss, config, outputs, aligned, loss_weights);
    return loss.total;
}
