#include "train/train_config.h"

#include "models/ffdet/ffdet.h"
#include "train/job_settings.h"

struct loss_weights loss_weights_from_json(const json_t *json)
{
    return (struct loss_weights){
        .class = json_get_number(json, "class"),
        .objectness = json_get_number(json, "objectness"),
        .box = json_get_number(json, "box"),
        .peak = json_get_number(json, "peak"),
        .pixel = json_get_number(json, "pixel"),
        .iou = json_get_number(json, "iou"),
        .extent = json_get_number(json, "extent"),
        .detection = json_get_number(json, "detection"),
        .segmentation = json_get_number(json, "segmentation"),
        .classification = json_get_number(json, "classification"),
        .positive = json_get_number(json, "positive"),
        .teacher = json_get_number(json, "teacher"),
    };
}

static struct loss_config parse_loss(const json_t *settings)
{
    return (struct loss_config){
        .label_smoothing = (float)json_get_number(settings, "label_smoothing"),
        .domain_weight = json_get_number(settings, "domain_weight"),
        .uses_focal_loss = json_field_is(settings, "domain_loss", "focal"),
        .focal_alpha = (float)json_get_number(settings, "focal_alpha"),
        .focal_gamma = (float)json_get_number(settings, "focal_gamma"),
        .weights = loss_weights_from_json(json_object_get(settings, "loss_weights")),
        .style_weight = json_get_number(settings, "style_weight"),
    };
}

static struct optimizer_config parse_optimizer(const json_t *settings)
{
    return (struct optimizer_config){
        .kind = json_field_is(settings, "optimizer", "sgd") ? OPTIMIZER_SGD : OPTIMIZER_ADAMW,
        .learning_rate = json_get_number(settings, "learning_rate"),
        .momentum = json_get_number(settings, "momentum"),
        .weight_decay = json_get_number(settings, "weight_decay"),
        .backbone_rate_factor = json_get_number(settings, "backbone_rate"),
        .schedule = json_field_is(settings, "schedule", "step") ? SCHEDULE_STEP : SCHEDULE_COSINE,
        .warmup_fraction = json_get_number(settings, "warmup"),
        .final_rate_factor = json_get_number(settings, "final_rate"),
        .averages_weights = json_get_boolean(settings, "average_weights"),
    };
}

static struct augment_config parse_augment(const json_t *json)
{
    return (struct augment_config){
        .hue = (float)json_get_number(json, "hue"),
        .saturation = (float)json_get_number(json, "saturation"),
        .value = (float)json_get_number(json, "value"),
        .scale = (float)json_get_number(json, "scale"),
        .stretch = (float)json_get_number(json, "stretch"),
        .flip_horizontal = (float)json_get_number(json, "flip_horizontal"),
        .flip_vertical = (float)json_get_number(json, "flip_vertical"),
        .grayscale = (float)json_get_number(json, "grey"),
        .mosaic = (float)json_get_number(json, "mosaic"),
        .diagonal_swap = (float)json_get_number(json, "diagonal_swap"),
    };
}

static struct synthesis_config parse_synthesis(const json_t *json)
{
    return (struct synthesis_config){
        .crop = (int)json_get_integer(json, "crop"),
        .epoch_samples = (int)json_get_integer(json, "epoch_samples"),
        .validation_samples = (int)json_get_integer(json, "validation_samples"),
        .batch_fraction = (float)json_get_number(json, "batch_fraction"),
        .clip_reuse = (int)json_get_integer(json, "clip_reuse"),
        .smoke_fraction = (float)json_get_number(json, "smoke_fraction"),
    };
}

static enum train_precision parse_precision(const json_t *settings)
{
    if (json_field_is(settings, "precision", "bf16"))
        return PRECISION_BF16;
    return json_field_is(settings, "precision", "auto") ? PRECISION_AUTO : PRECISION_FP32;
}

eval_config eval_config_from_json(const json_t *settings)
{
    return (eval_config){
        .positive_classes = json_to_strv(json_object_get(settings, "positive_classes")),
        .uses_joint_nms = !json_field_is(settings, "nms", "plain"),
        .loss = parse_loss(settings),
    };
}

void eval_config_clear(eval_config *config)
{
    g_clear_pointer(&config->positive_classes, g_strfreev);
}

train_config *train_config_from_json(json_t *settings)
{
    train_config *config = g_new(train_config, 1);
    *config = (train_config){
        .datasets = json_to_strv(json_object_get(settings, "datasets")),
        .parent = json_get_string(settings, "from"),
        .teacher = json_get_string(settings, "teacher"),
        .stylizer = json_get_string(settings, "stylizer"),
        .domain = json_get_string(settings, "domain"),
        .styles = json_get_string(settings, "styles"),
        .backbone = json_get_string(settings, "backbone"),
        .seed = (guint32)json_get_integer(settings, "seed"),
        .batch_size = (int)json_get_integer(settings, "batch_size"),
        .frozen = {(int)json_get_integer(settings, "freeze"),
                   json_object_get(settings, "retained_tasks") ? 1U << FFDET_IMAGE_SCORE : 0},
        .epoch_count = json_get_number(settings, "epochs"),
        .time_limit_seconds = json_get_number(settings, "max_minutes") * 60,
        .checkpoint_seconds = json_get_number(settings, "checkpoint_seconds"),
        .retention_weight = json_object_get(settings, "retained_classes")
                                ? json_get_number(settings, "retention_weight")
                                : 0,
        .min_score = (float)json_get_number(settings, "min_score"),
        .precision = parse_precision(settings),
        .optimizer = parse_optimizer(settings),
        .augment = parse_augment(json_object_get(settings, "augment")),
        .synthesis = parse_synthesis(json_object_get(settings, "synthesis")),
        .loss = parse_loss(settings),
        .evaluation = eval_config_from_json(settings),
        .document = json_incref(settings),
    };
    return config;
}

void train_config_free(train_config *config)
{
    g_strfreev(config->datasets);
    eval_config_clear(&config->evaluation);
    json_decref(config->document);
    g_free(config);
}

json_t *train_config_to_card(const train_config *config)
{
    return job_settings_create_card(config->document);
}
