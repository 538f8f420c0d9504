/* MTL-FFDet's entry in the table of architectures. */
#include "base/names.h"
#include "models/card_fields.h"
#include "models/ffdet/ffdet.h"

enum { MAX_JOINT_SLOPE = 100 };

static bool parse_anchors(model_config *config, const json_t *card, GError **error)
{
    const json_t *anchors = json_object_get(card, "anchors");
    for (int i = 0; i < DETECTION_LEVELS * ANCHORS_PER_LEVEL; i++) {
        double width = 0, height = 0;
        json_unpack(json_array_get(anchors, (size_t)i), "[FF]", &width, &height);
        if (MIN(width, height) < 1 || MAX(width, height) > 4 * MAX_INPUT_SIZE)
            return card_reject_field(error, "anchors",
                                     "nine pairs of a width and a height in pixels");
        config->anchors[i / ANCHORS_PER_LEVEL][i % ANCHORS_PER_LEVEL] =
            (struct anchor){(float)width, (float)height};
    }
    return true;
}

static bool parse_heads(model_config *config, const json_t *card, GError **error)
{
    g_auto(GStrv) mask_classes = json_to_strv(json_object_get(card, "mask_classes"));
    for (int i = 0; i < names_count(mask_classes); i++) {
        int class = names_find(config->classes, mask_classes[i]);
        if (class < 0 || config->mask_channel[class])
            return card_reject_field(error, "mask_classes", "some of its classes, each once");
        config->mask_channel[class] = ++config->mask_count;
    }
    config->has_mask_skip = json_get_boolean(card, "mask_skip");

    g_auto(GStrv) tasks = json_to_strv(json_object_get(card, "tasks"));
    config->has_boxes = !tasks || names_find(tasks, "detection") >= 0;
    config->has_image_head = !tasks || names_find(tasks, "classification") >= 0;
    g_auto(GStrv) retained_tasks = json_to_strv(json_object_get(card, "retained_tasks"));
    config->is_image_head_retained = names_find(retained_tasks, "classification") >= 0;
    return config->has_boxes || config->has_image_head || config->mask_count ||
           card_reject_field(error, "tasks", "at least one that its labels can train");
}

static bool parse_config(model_config *config, const json_t *card, GError **error)
{
    if (!card_read_classes(config, card, error))
        return false;
    if (!json_field_is(card, "width", "s") && !json_field_is(card, "width", "n"))
        return card_reject_field(error, "width", "s or n");
    config->base_channels = json_field_is(card, "width", "s") ? 32 : 16;
    if (config->backbone->reads_background) /* it runs on several times as many pixels */
        config->base_channels /= 2;
    if (!parse_heads(config, card, error))
        return false;
    config->joint_slope = PAPER_JOINT_SLOPE;
    if (json_object_get(card, "joint_slope") &&
        !card_read_integer(card, "joint_slope", 1, MAX_JOINT_SLOPE, &config->joint_slope, error))
        return false;
    config->min_score = (float)json_get_number(card, "min_score");
    if (config->min_score <= 0 || config->min_score > 1)
        return card_reject_field(error, "min_score", "above 0 and at most 1");
    return parse_anchors(config, card, error);
}

static struct resolution get_resolution(const model_config *config)
{
    return detect_get_resolution(detect_get_default_options(config));
}

static struct dimensions get_input_size(const model_config *config, const image *input)
{
    struct box letterbox_rect = detect_get_letterbox_rect(input, config->size);
    return (struct dimensions){(int)letterbox_rect.x_max, (int)letterbox_rect.y_max};
}

static struct dimensions get_cached_size(const model_config *config, struct dimensions original)
{
    double scale = MIN(1, (double)config->size / MAX(original.width, original.height));
    int width = (int)round(original.width * scale);
    int height = (int)round(original.height * scale);
    return (struct dimensions){MAX(1, width), MAX(1, height)};
}

/* The segmentation head runs only if the batch has a mask or a teacher. */
static unsigned get_unused_outputs(const struct loss_inputs *inputs)
{
    bool needs_mask = inputs->teacher_outputs != NULL;
    for (int i = 0; i < inputs->target_count; i++)
        needs_mask |= inputs->targets[i].mask != NULL;
    return needs_mask ? 0 : 1U << FFDET_MASK;
}

static struct loss compute_loss(scope *s, const struct loss_inputs *inputs)
{
    const model_config *config = inputs->model_config;
    struct loss_weights loss_weights = inputs->loss_config->weights;
    struct loss loss =
        ffdet_compute_loss(s, config, inputs->outputs, inputs->targets, loss_weights);
    if (inputs->teacher_outputs)
        ffdet_add_teacher_loss(s, &loss, config, inputs->outputs, inputs->teacher_outputs,
                               loss_weights);
    return loss;
}

const struct architecture ffdet_architecture = {
    .name = "ffdet",
    .task = TASK_DETECT,
    .parse_config = parse_config,
    .build_graph = ffdet_build_graph,
    .get_resolution = get_resolution,
    .get_input_size = get_input_size,
    .get_cached_size = get_cached_size,
    .compute_loss = compute_loss,
    .compute_retention_loss = ffdet_compute_retention_loss,
    .get_unused_outputs = get_unused_outputs,
    .sums_loss_over_batch = true, /* as in YOLOv5 */
    .detect = ffdet_detect,
    .export_onnx = ffdet_export_onnx,
};
