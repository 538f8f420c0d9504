/*
 * A trained model, ready to predict from any number of threads. Its file is safetensors, with the
 * card as JSON in the metadata: all that serving needs.
 */
#pragma once

#include "models/model_config.h"
#include "nn/engine.h"
#include "nn/torch/network.h"
#include "vision/background/background.h"
#include "vision/image.h"

typedef struct model {
    json_t *card;
    model_config *config;
    graph *graph;
    weights *weights;
    engine *engine;
    network *network; /* made on first use, under the lock */
    GMutex lock;
} model;

/* Checks the card, and every tensor against it. */
model *model_new(json_t *card, weights *values, enum engine_kind kind, GError **error);
model *model_open(GBytes *file, enum engine_kind kind, GError **error);
model *model_ref(model *m);
void model_unref(model *m);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(model, model_unref)

/* For what an engine cannot do: gradients, and batches. */
const network *model_get_network(model *m, GError **error);

/* Holds what the card's graph reads from `values`: weight matrices in float16, the rest and any
 * activation statistics as they are. */
GBytes *model_write(json_t *card, const weights *values, GError **error);

/* The gray that pads the input where the image does not cover it. */
enum { PADDING_GRAY = 114 };

/* RGB bytes to network input, with ImageNet's means and deviations. */
extern const struct color_transform model_input_transform;
void model_normalize(const guint8 *pixels, float *input, gsize pixel_count);
void model_denormalize(const float *input, guint8 *pixels, gsize pixel_count);

/*
 * Begins inference on `input` resized to `width` x `height`, and padded up to the stride. A camera
 * model fails without `difference`; others ignore it.
 */
inference_context *model_begin_inference(const model *m, const image *input,
                                         const background_input *difference, int width, int height,
                                         GError **error);

/* Whether it is a camera model, which reads a view's background as a second input. */
bool model_reads_background(const model *m);

/* Fails if `value` is NaN or infinite, which must never be reported as "no fire". */
bool model_check_finite(float value, const char *output_name, GError **error);
