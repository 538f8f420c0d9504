/*
 * The models that run on one camera's frames. A camera model sees only what has changed against a
 * background. So a single-image detector always runs beside it, for near flames, a fire that was
 * already burning and a camera that moves.
 */
#pragma once

#include "models/model.h"

/* A model, and its name in results. */
struct named_model {
    model *model;
    const char *version;
};

/* It owns both models and their versions. `camera_model` is all NULL if the camera has none. */
typedef struct model_pair {
    struct named_model single_image, camera_model;
} model_pair;

/* Returns a new reference and a new string, or a NULL `model` on failure. */
typedef struct named_model (*detector_loader)(void *context, GError **error);

/* The loader for a process without a model cache. It needs no context. */
struct named_model load_starter_detector(void *context, GError **error);

/*
 * Takes ownership of `selected`, the camera's own model. If that is a camera model, `load` supplies
 * the single-image detector. The caller clears `pair`, also after a failure.
 */
bool model_pair_init(model_pair *pair, struct named_model selected, detector_loader load,
                     void *context, GError **error);
void model_pair_clear(model_pair *pair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_pair, model_pair_clear)
