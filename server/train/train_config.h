/*
 * The typed form of a train job's settings, which job_settings.h resolves and the job stores.
 * It is immutable once parsed, so any thread may read it.
 */
#pragma once

#include "models/loss.h"

enum optimizer_kind { OPTIMIZER_ADAMW, OPTIMIZER_SGD };
enum schedule_kind { SCHEDULE_COSINE, SCHEDULE_STEP };
enum train_precision { PRECISION_AUTO, PRECISION_FP32, PRECISION_BF16 };

struct optimizer_config {
    enum optimizer_kind kind;
    double learning_rate, momentum, weight_decay;
    double backbone_rate_factor; /* multiplies the learning rate in the backbone */
    enum schedule_kind schedule;
    double warmup_fraction;   /* of the job */
    double final_rate_factor; /* multiplies the learning rate at the end of a cosine schedule */
    bool averages_weights;
};

struct augment_config {
    float hue, saturation, value, scale, stretch; /* the maximum change in either direction */
    float flip_horizontal, flip_vertical, grayscale, mosaic, diagonal_swap; /* probabilities */
};

/* How samples are synthesized. */
struct synthesis_config {
    int crop;                              /* camera models only: a sample's sides, in pixels */
    int epoch_samples, validation_samples; /* camera models only */
    float batch_fraction; /* single-image models only: the synthetic part of each batch */
    int clip_reuse;       /* the number of samples that share one landscape */
    float smoke_fraction; /* the probability that a plume is attempted */
};

/* What an evaluation takes from the settings of a train or an evaluate job. */
typedef struct eval_config {
    GStrv positive_classes; /* a classifier's, for its detection and false-alarm rates */
    bool uses_joint_nms;
    struct loss_config loss; /* a stylizer's only score is its loss */
} eval_config;

eval_config eval_config_from_json(const json_t *settings);
void eval_config_clear(eval_config *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(eval_config, eval_config_clear)

typedef struct train_config {
    /* Version references; each is NULL if the job names none. */
    GStrv datasets;
    const char *parent, *teacher, *stylizer; /* models; `parent` is the API's `from` */
    const char *domain, *styles;             /* datasets */
    const char *backbone;

    guint32 seed;
    int batch_size;
    struct frozen_layers frozen;
    double epoch_count, time_limit_seconds; /* 0 for no limit; at least one is set */
    double checkpoint_seconds;
    float min_score;         /* for a camera model's card; 0 if the job gives none */
    double retention_weight; /* 0 unless the model retains classes that its data does not label */
    enum train_precision precision;

    struct optimizer_config optimizer;
    struct augment_config augment;
    struct synthesis_config synthesis;
    struct loss_config loss;
    eval_config evaluation;

    json_t *document; /* private: the parsed JSON, which owns the strings above */
} train_config;

/* `settings` come from job_settings_for_training(), so they are complete and valid. */
train_config *train_config_from_json(json_t *settings);
void train_config_free(train_config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_config, train_config_free)

/* The card of the model that `config` trains, without scores. Its `training` is the settings. */
json_t *train_config_to_card(const train_config *config);

struct loss_weights loss_weights_from_json(const json_t *json);
