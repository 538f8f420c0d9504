/* What a camera model's jobs generate from their datasets, which are only textures. */
#pragma once

#include "train/data/synthesis/synthesizer.h"

typedef struct synthetic_inputs {
    texture_library *textures;     /* of the train split */
    synthesizer *synthesizer;      /* which draws on them */
    training_dataset *calibration; /* some of its samples */
    training_dataset *validation;  /* from the val split's textures */
} synthetic_inputs;

/* `inputs` starts zeroed, and borrows both configs. Clear it even after a failure. */
bool synthetic_inputs_fetch(synthetic_inputs *inputs, const train_config *config,
                            const model_config *structure, GError **error);
void synthetic_inputs_clear(synthetic_inputs *inputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(synthetic_inputs, synthetic_inputs_clear)
