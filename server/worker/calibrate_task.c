/* The calibrate job: republishes a model with its int8 and temperature fitted to the given data. */
#include "train/card.h"
#include "train/quantization.h"
#include "worker/inputs.h"
#include "worker/reporter.h"
#include "worker/synthetic_inputs.h"
#include "worker/tasks.h"

struct calibrate_options {
    json_int_t joint_slope; /* replaces the card's, unless it is 0 */
    double min_float_fraction;
};

static bool calibrate_and_publish(const model *parent, struct calibrate_options options,
                                  const training_dataset *calibration_set,
                                  training_dataset *validation, GError **error)
{
    json_auto_t *card = json_deep_copy(parent->card);
    if (options.joint_slope)
        json_object_set_new(card, "joint_slope", json_integer(options.joint_slope));
    g_autoptr(model) fp32_model = model_new(card, parent->weights, ENGINE_COMPILED_FLOAT, error);
    if (!fp32_model)
        return false;
    g_auto(eval_config) config = eval_config_from_json(json_object_get(parent->card, "training"));
    struct evaluation evaluation = {.model = fp32_model,
                                    .dataset = validation,
                                    .config = &config,
                                    .on_progress = reporter_count_images};
    g_autoptr(metrics) scores = evaluate_model(evaluation, error);
    if (!scores)
        return false;
    card_set_metrics(card, scores);
    json_object_del(card, "baseline"); /* it was measured on other images */
    struct calibration_inputs inputs = {scores, validation, parent->config, parent->config};
    if (options.joint_slope) /* it changes the boxes' scores */
        card_calibrate_min_score(card, inputs);
    /* Synthetic samples say nothing of the probabilities on real frames. */
    if (!model_reads_background(parent))
        card_calibrate_temperature(card, inputs);
    g_autoptr(weights) values = quantize_model(card, parent->weights, calibration_set, evaluation,
                                               options.min_float_fraction, error);
    g_autoptr(GBytes) file = values ? model_write(card, values, error) : NULL;
    return reporter_publish("model", file, error);
}

bool task_calibrate(const struct run_claim *claim, GError **error)
{
    g_autoptr(train_config) config = train_config_from_json(claim->settings);
    g_autoptr(model) parent = fetch_model(config->parent, error);
    if (!parent)
        return false;
    struct calibrate_options options = {json_get_integer(claim->settings, "joint_slope"),
                                        json_get_number(claim->settings, "min_float_fraction")};
    if (model_reads_background(parent)) {
        g_auto(synthetic_inputs) synthetic = {0};
        return synthetic_inputs_fetch(&synthetic, config, parent->config, error) &&
               calibrate_and_publish(parent, options, synthetic.calibration, synthetic.validation,
                                     error);
    }
    g_autoptr(training_dataset) calibration_set =
        fetch_datasets(parent->config, config->datasets, "train", 0, error);
    g_autoptr(training_dataset) validation =
        calibration_set ? fetch_datasets(parent->config, config->datasets, "val", 0, error) : NULL;
    return validation && calibrate_and_publish(parent, options, calibration_set, validation, error);
}
