/*
 * One step's augmented images and targets. One thread at a time loads from a batch_source, and
 * spreads the images over its OpenMP team.
 */
#pragma once

#include "train/data/augment.h"
#include "train/data/sampler.h"
#include "train/data/synthesis/synthesizer.h"

/* It borrows the config and the datasets. */
typedef struct batch_source {
    const train_config *config;
    training_dataset *labeled;
    training_dataset *domain; /* a classifier's second domain or a stylizer's styles; else NULL */
    synthesizer *synthesizer; /* or NULL. A camera model's replaces `labeled` */
    int size;                 /* of each image's sides */
    int batch_size;           /* labeled images in a step */
    int real_count; /* of those, the first ones are from `labeled`, and the rest are synthetic */
    int steps_per_epoch;
    sampler labeled_order, domain_order;
} batch_source;

batch_source batch_source_create(const train_config *config, training_dataset *labeled,
                                 training_dataset *domain, synthesizer *synthetic);
void batch_source_clear(batch_source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(batch_source, batch_source_clear)

typedef struct batch {
    gint64 step;
    int labeled_count, image_count; /* any images of the second domain follow the labeled ones */
    struct augmented_image *images; /* [image_count] */
    struct train_target *targets;   /* [image_count]; they borrow from `images` */
    float *input;                   /* [image_count,size,size,3], normalized */
    scope *owner;
    float *background_values; /* a camera model's second input, channels last; else NULL */
    /* Those two as [image_count,C,H,W], in `owner`, in the order of the graph's inputs. */
    tensor *device_inputs[2];
} batch;

/* `step` counts from 0, across epochs. */
batch *batch_load(batch_source *source, gint64 step, GError **error);
void batch_free(batch *b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(batch, batch_free)
