#include "worker/synthetic_inputs.h"

#include "worker/inputs.h"

static texture_library *fetch_textures(const train_config *config, const model_config *structure,
                                       const char *split, GError **error)
{
    g_autoptr(training_dataset) photos =
        fetch_datasets(structure, config->datasets, split, 0, error);
    return photos ? texture_library_from_dataset(photos, config, error) : NULL;
}

bool synthetic_inputs_fetch(synthetic_inputs *inputs, const train_config *config,
                            const model_config *structure, GError **error)
{
    enum { CALIBRATION_STREAM, VALIDATION_STREAM, MAX_CALIBRATION_SAMPLES = 256 };
    inputs->textures = fetch_textures(config, structure, "train", error);
    g_autoptr(texture_library) held_out =
        inputs->textures ? fetch_textures(config, structure, "val", error) : NULL;
    if (!held_out)
        return false;
    guint count = (guint)config->synthesis.validation_samples;
    g_autoptr(synthesizer) validating =
        synthesizer_new(config, structure, clip_source_for_textures(held_out));
    inputs->validation = synthesizer_create_dataset(validating, count, VALIDATION_STREAM);
    inputs->synthesizer =
        synthesizer_new(config, structure, clip_source_for_textures(inputs->textures));
    inputs->calibration = synthesizer_create_dataset(
        inputs->synthesizer, MIN(count, MAX_CALIBRATION_SAMPLES), CALIBRATION_STREAM);
    return true;
}

void synthetic_inputs_clear(synthetic_inputs *inputs)
{
    g_clear_pointer(&inputs->calibration, training_dataset_free);
    g_clear_pointer(&inputs->validation, training_dataset_free);
    g_clear_pointer(&inputs->synthesizer, synthesizer_free);
    g_clear_pointer(&inputs->textures, texture_library_free);
}
