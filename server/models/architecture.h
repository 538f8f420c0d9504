/*
 * The table of architectures. An entry holds everything that differs between them, so code outside
 * models/ selects by task and never by name. Entries are constant and shared by all threads.
 */
#pragma once

#include "models/classify.h"
#include "models/detect.h"
#include "models/loss.h"

struct onnx_builder;

struct dimensions {
    int width, height;
};

struct architecture {
    const char *name; /* the card's `architecture`, and the name of its starter model */
    enum model_task task;

    /* Sets the architecture's own fields of `config`. The common fields are already set. */
    bool (*parse_config)(model_config *config, const json_t *card, GError **error);
    graph *(*build_graph)(const model_config *config);

    /* Preprocessing: the decoded size that inference needs, and the size that it resizes to. */
    struct resolution (*get_resolution)(const model_config *config);
    struct dimensions (*get_input_size)(const model_config *config, const image *input);
    /* The size at which training caches an image of size `original`, before augmentation. */
    struct dimensions (*get_cached_size)(const model_config *config, struct dimensions original);

    struct loss (*compute_loss)(scope *s, const struct loss_inputs *inputs);
    /* Optional. A bit for each output that the loss ignores; it is called before the forward pass.
     */
    unsigned (*get_unused_outputs)(const struct loss_inputs *inputs);
    /*
     * For architectures with classes: the distance of inputs->outputs from inputs->teacher_outputs,
     * which are those of the starting model, `parent`. NULL if the two share no output.
     */
    tensor *(*compute_retention_loss)(scope *s, const struct loss_inputs *inputs,
                                      const model_config *parent);
    /* Whether its learning rates assume a loss that is summed over the batch, not averaged. */
    bool sums_loss_over_batch;

    /* Inference, by which it is also evaluated. Only the function for `task` is set. */
    bool (*classify)(const model *m, const image *input, float *scores, GError **error);
    detection_result *(*detect)(const model *m, const image *input, struct detect_options options,
                                GError **error);
    image *(*stylize)(model *m, const image *content_image, const image *style_image,
                      GError **error);

    /* Adds the inputs, the network and the decoded outputs, with the functions of export.h. */
    void (*export_onnx)(struct onnx_builder *b, const model *m);
};

/* NULL if `name` is NULL or unknown. */
const struct architecture *architecture_find(const char *name);

/* "afn, ffdet or stylizer", for messages. The caller frees it. */
char *architecture_list_names(void);

/* Whether the `architecture` field of a card, or of a job's settings, has this task. */
bool model_card_has_task(const json_t *card, enum model_task task);

/* Whether the card, or a job's settings, describe a camera model, which reads a background. */
bool model_card_reads_background(const json_t *card);

/* "a detector (ffdet)", for messages. */
const char *model_task_describe(enum model_task task);

/* The name of the starter model that serves `task` by default. */
const char *model_task_get_starter(enum model_task task);
