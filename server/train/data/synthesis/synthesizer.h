/*
 * The source of a camera model's training data, and of part of a single-image model's: endless
 * synthetic samples, each a function of the seed, the step and its slot in the batch. Threads may
 * load different slots at the same time.
 */
#pragma once

#include "train/data/augment.h"
#include "train/data/synthesis/sample.h"

typedef struct synthesizer synthesizer;

/* Makes the smoke-free clips. It is called from any thread, and returns a new clip. */
struct clip_source {
    clip *(*create)(void *context, int size, GRand *random);
    void *context;
};

/* Rendered landscapes. It borrows `textures`. */
struct clip_source clip_source_for_textures(texture_library *textures);
/* The same for a single-image model: rendered stills, and real photos. */
struct clip_source clip_source_for_stills(texture_library *textures);

/* A classifier's first class that is not `smoke`, `fire` or one of `positive_classes`; or -1. */
int find_clear_class(const model_config *structure, char *const *positive_classes);

/* Reads the negatives and the smoke masks of `photos`. Fails if none can serve as land. */
texture_library *texture_library_from_dataset(const training_dataset *photos,
                                              const train_config *config, GError **error);

/* It borrows the configs and the source's context. */
synthesizer *synthesizer_new(const train_config *config, const model_config *structure,
                             struct clip_source source);
void synthesizer_free(synthesizer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(synthesizer, synthesizer_free)

/* Of a sample's sides, in pixels. */
int synthesizer_get_size(const synthesizer *self);

/*
 * Fills `output`. For a camera model, that has a mask at SYNTHETIC_MASK_STRIDE, and it also fills
 * `background_values`, [size/BACKGROUND_STRIDE,size/BACKGROUND_STRIDE,BACKGROUND_CHANNELS].
 * Returns a classifier's class index, or NO_LABEL.
 */
int synthesizer_load_slot(synthesizer *self, gint64 step, guint slot,
                          struct augmented_image *output, float *background_values);

/*
 * `count` samples in memory, each from a clip of its own, to validate or calibrate on. Datasets
 * with different `stream` numbers differ from each other and from all training steps.
 */
training_dataset *synthesizer_create_dataset(synthesizer *self, guint count, guint stream);
