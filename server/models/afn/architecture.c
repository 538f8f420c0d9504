/* AFN's entry in the table of architectures. */
#include "models/afn/afn.h"
#include "models/card_fields.h"
#include "models/export.h"

#include <math.h>

static bool parse_config(model_config *config, const json_t *card, GError **error)
{
    if (!card_read_classes(config, card, error))
        return false;
    bool has_both = json_field_is(card, "branches", "both");
    config->has_ddcn = has_both || json_field_is(card, "branches", "ddcn");
    config->has_ascn = has_both || json_field_is(card, "branches", "ascn");
    if (!config->has_ddcn && !config->has_ascn)
        return card_reject_field(error, "branches", "both, ddcn or ascn");
    config->attention = attention_find(json_get_string(card, "attention"));
    if (!config->attention)
        return card_reject_field(error, "attention", "one that this release knows");
    config->is_grayscale = json_get_boolean(card, "grey");
    return card_read_integer(card, "dilation", 1, 8, &config->dilation, error) &&
           card_read_integer(card, "dilate_from", 2, BACKBONE_STAGES, &config->dilate_from, error);
}

static struct resolution get_resolution(const model_config *config)
{
    return (struct resolution){.short_side = config->size};
}

static struct dimensions get_input_size(const model_config *config,
                                        G_GNUC_UNUSED const image *input)
{
    return (struct dimensions){config->size, config->size};
}

/* Random crops are stretched to a square, so both sides keep a margin of resolution. */
static struct dimensions get_cached_size(const model_config *config, struct dimensions original)
{
    int side = config->size * 5 / 4;
    return (struct dimensions){MIN(original.width, side), MIN(original.height, side)};
}

static struct loss compute_loss(scope *s, const struct loss_inputs *inputs)
{
    g_autofree int *labels = g_new(int, inputs->target_count);
    for (int i = 0; i < inputs->target_count; i++)
        labels[i] = inputs->targets[i].label;
    /* DANN's ramp: the domain loss starts at zero, while the features are still random. */
    double ramp = 2 / (1 + exp(-10 * inputs->progress)) - 1;
    float lambda = (float)(inputs->loss_config->domain_weight * ramp);
    return afn_compute_loss(s, inputs->outputs, labels, inputs->target_count, inputs->loss_config,
                            lambda);
}

static bool classify_image(const model *m, const image *input, float *scores, GError **error)
{
    int size = m->config->size;
    g_autoptr(inference_context) context = model_begin_inference(m, input, NULL, size, size, error);
    struct feature_map logits;
    if (!context || !inference_get_output(context, AFN_LABEL, &logits, error))
        return false;
    float max_logit = -INFINITY, sum = 0;
    for (int c = 0; c < logits.channels; c++)
        max_logit = MAX(max_logit, logits.values[c]);
    for (int c = 0; c < logits.channels; c++) {
        scores[c] = expf((logits.values[c] - max_logit) / m->config->temperature);
        sum += scores[c];
    }
    for (int c = 0; c < logits.channels; c++)
        scores[c] /= sum;
    return model_check_finite(sum, "scores", error);
}

static void export_onnx(onnx_builder *b, const model *m)
{
    onnx_value outputs[GRAPH_MAX_OUTPUTS];
    export_add_network(b, m, export_add_image(b, "image").normalized, 1U << AFN_LABEL, outputs);
    onnx_value logits = onnx_reshape(b, outputs[AFN_LABEL], INTS(1, -1));
    logits = onnx_scale(b, logits, 1 / m->config->temperature, 0);
    g_autofree char *shape = g_strdup_printf("1,%d", m->config->class_count);
    onnx_add_output(b, "scores", ONNX_FLOAT, shape, onnx_softmax(b, logits, 1));
}

const struct architecture afn_architecture = {
    .name = "afn",
    .task = TASK_CLASSIFY,
    .parse_config = parse_config,
    .build_graph = afn_build_graph,
    .get_resolution = get_resolution,
    .get_input_size = get_input_size,
    .get_cached_size = get_cached_size,
    .compute_loss = compute_loss,
    .compute_retention_loss = afn_compute_retention_loss,
    .classify = classify_image,
    .export_onnx = export_onnx,
};
