#include "train/adaptation/interpolation.h"

#include "train/card.h"
#include "train/quantization.h"

/* Both sets have the tensors of one graph. The result has no activation statistics. */
static weights *average_weights(const weights *tuned, const model *parent)
{
    weights *averaged = weights_new();
    for (guint index = 0; index < parent->graph->parameters->len; index++) {
        const struct parameter *parameter = parent->graph->parameters->pdata[index];
        const struct weight *own = weights_find(tuned, parameter->name);
        const struct weight *inherited = weights_find(parent->weights, parameter->name);
        float *values = weight_to_floats(own);
        g_autofree float *others = weight_to_floats(inherited);
        for (gsize i = 0; i < shape_numel(own->shape); i++)
            values[i] = (values[i] + others[i]) / 2;
        weights_put(averaged, own->name, own->shape, values);
    }
    return averaged;
}

weights *interpolate_with_parent(json_t *card, const weights *tuned, const model *parent,
                                 const training_dataset *calibration_set,
                                 struct evaluation validation, GError **error)
{
    g_autoptr(weights) averaged = average_weights(tuned, parent);
    if (json_field_is(parent->card, "precision", "int8"))
        return quantize_model(card, averaged, calibration_set, validation, 0, error);

    /* A site's validation samples are too easy to show what int8 cost the starting model. */
    json_object_set_new(card, "precision", json_string("fp32"));
    json_object_del(card, "quantization");
    g_autoptr(GBytes) file = model_write(card, averaged, error);
    g_autoptr(model) published = file ? model_open(file, engine_get_default_kind(), error) : NULL;
    validation.model = published;
    g_autoptr(metrics) scores = published ? evaluate_model(validation, error) : NULL;
    if (!scores)
        return NULL;
    card_set_metrics(card, scores);
    return weights_ref(published->weights);
}
