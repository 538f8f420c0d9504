#include "train/quantization.h"

#include "train/card.h"
#include "train/int8_calibration.h"

#include <math.h>

static const double MAX_SCORE_CHANGE = 0.005;
/* Of the network's multiplications, in each trial. A trial costs one validation. */
static const double float_fractions[] = {0, 0.04, 0.12, 0.25, 0.5};
static const char *const guarded_score_keys[] = {"accuracy", "ap50", "iou"};

static json_t *serialize_guarded_scores(const metrics *scores)
{
    json_auto_t *all = metrics_to_json(scores);
    json_t *guarded = json_object();
    for (gsize i = 0; i < G_N_ELEMENTS(guarded_score_keys); i++) {
        json_t *value = json_object_get(all, guarded_score_keys[i]);
        if (json_is_number(value))
            json_object_set(guarded, guarded_score_keys[i], value);
    }
    return guarded;
}

/* A score that is undefined (NAN) has not changed. */
static bool has_score_changed(double before, double after)
{
    return fabs(before - after) > MAX_SCORE_CHANGE;
}

static bool have_scores_changed(const metrics *fp32, const metrics *int8)
{
    return has_score_changed(fp32->labels.accuracy, int8->labels.accuracy) ||
           has_score_changed(fp32->boxes.mean.ap50, int8->boxes.mean.ap50) ||
           has_score_changed(fp32->pixels.iou, int8->pixels.iou);
}

/* Tries all layers in int8, and then more and more of the sensitive ones in float32. */
static weights *select_best_variant(int8_calibration *calibration, json_t *card,
                                    const metrics *fp32_scores, struct evaluation validation,
                                    double min_float_fraction, GError **error)
{
    const model *fp32_model = validation.model;
    for (gsize trial = 0; trial < G_N_ELEMENTS(float_fractions); trial++) {
        if (trial + 1 < G_N_ELEMENTS(float_fractions) &&
            float_fractions[trial + 1] <= min_float_fraction)
            continue;
        double float_fraction = MAX(float_fractions[trial], min_float_fraction);
        struct layer_counts counts;
        g_autoptr(model) int8_model =
            int8_calibration_create_model(calibration, float_fraction, &counts, error);
        validation.model = int8_model;
        g_autoptr(metrics) scores = int8_model ? evaluate_model(validation, error) : NULL;
        if (!scores)
            return NULL;
        json_object_set_new(card, "quantization",
                            json_pack("{s:o, s:o, s:i, s:i}", "fp32",
                                      serialize_guarded_scores(fp32_scores), "int8",
                                      serialize_guarded_scores(scores), "int8_layers", counts.int8,
                                      "layers", counts.eligible));
        if (counts.int8 && !have_scores_changed(fp32_scores, scores)) {
            card_set_metrics(card, scores);
            json_object_set_new(card, "precision", json_string("int8"));
            return weights_ref(int8_model->weights);
        }
    }
    return weights_ref(fp32_model->weights);
}

/* Goes through the file format, so that the weights are rounded as they will be when served. */
static model *create_fp32_model(json_t *card, const weights *values, GError **error)
{
    g_autoptr(model_config) config = model_config_from_card(card, error);
    if (!config)
        return NULL;
    g_autoptr(graph) g = model_config_build_graph(config);
    g_autoptr(weights) parameters = select_float_weights(g, values);
    g_autoptr(GBytes) file = model_write(card, parameters, error);
    return file ? model_open(file, ENGINE_COMPILED_FLOAT, error) : NULL;
}

weights *quantize_model(json_t *card, const weights *values,
                        const training_dataset *calibration_set, struct evaluation validation,
                        double min_float_fraction, GError **error)
{
    json_object_set_new(card, "precision", json_string("fp32"));
    json_object_del(card, "quantization");
    g_autoptr(model) fp32_model = create_fp32_model(card, values, error);
    validation.model = fp32_model;
    g_autoptr(metrics) scores = fp32_model ? evaluate_model(validation, error) : NULL;
    if (!scores)
        return NULL;
    card_set_metrics(card, scores);
    if (!fp32_model->engine->collect_stats)
        return weights_ref(fp32_model->weights);

    g_autoptr(int8_calibration) calibration =
        int8_calibration_new(fp32_model, calibration_set, error);
    return calibration ? select_best_variant(calibration, card, scores, validation,
                                             min_float_fraction, error)
                       : NULL;
}
