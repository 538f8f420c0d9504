#include "train/int8_calibration.h"

#include "models/architecture.h"
#include "nn/activation_stats.h"

#include <math.h>

/* Neighboring layers are measured in groups, since each measurement compiles the model. */
enum { CALIBRATION_IMAGES = 256, SENSITIVITY_IMAGES = 4, GROUP_COUNT = 32 };

struct group {
    int index;
    double cost;  /* its fraction of the multiplications */
    double error; /* of the outputs, when it alone is in int8 */
};

struct int8_calibration {
    const model *fp32_model;
    const training_dataset *dataset;
    weights *activation_stats;
    GPtrArray *layers; /* the nodes that support int8 */
    bool is_ranked;
    struct group ranking[GROUP_COUNT]; /* the highest error for its cost is first */
};

/* Preprocesses item `index` of `count`, which are spread over the dataset, as serving does. */
static inference_context *begin_item_inference(const model *m, const training_dataset *dataset,
                                               guint index, guint count, GError **error)
{
    const struct architecture *architecture = m->config->architecture;
    const struct dataset_item *item = training_dataset_get_spread_item(dataset, index, count);
    g_autoptr(image) decoded = training_dataset_decode_image(
        dataset, item, architecture->get_resolution(m->config), error);
    if (!decoded)
        return NULL;
    struct dimensions size = item->background ? (struct dimensions){decoded->width, decoded->height}
                                              : architecture->get_input_size(m->config, decoded);
    return model_begin_inference(m, decoded, item->background, size.width, size.height, error);
}

static bool collect_activation_stats(const int8_calibration *c, GError **error)
{
    const model *m = c->fp32_model;
    guint count = MIN(c->dataset->items->len, CALIBRATION_IMAGES);
    for (guint i = 0; i < count; i++) {
        g_autoptr(inference_context) context = begin_item_inference(m, c->dataset, i, count, error);
        if (!context || !m->engine->collect_stats(context, c->activation_stats, (int)i, error))
            return false;
    }
    for (guint i = 0; i < m->graph->nodes->len; i++)
        if (activation_stats_find(c->activation_stats, m->graph->nodes->pdata[i]))
            g_ptr_array_add(c->layers, m->graph->nodes->pdata[i]);
    return true;
}

int8_calibration *int8_calibration_new(const model *fp32_model, const training_dataset *dataset,
                                       GError **error)
{
    g_autoptr(int8_calibration) self = g_new(int8_calibration, 1);
    *self = (int8_calibration){.fp32_model = fp32_model,
                               .dataset = dataset,
                               .activation_stats = weights_new(),
                               .layers = g_ptr_array_new()};
    return collect_activation_stats(self, error) ? g_steal_pointer(&self) : NULL;
}

void int8_calibration_free(int8_calibration *self)
{
    weights_unref(self->activation_stats);
    g_ptr_array_unref(self->layers);
    g_free(self);
}

weights *select_float_weights(const graph *g, const weights *all)
{
    weights *values = weights_new();
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        weights_link(values, parameter->name, weights_find(all, parameter->name));
    }
    return values;
}

static guint get_group_index(const int8_calibration *c, guint layer_index)
{
    return layer_index * GROUP_COUNT / c->layers->len;
}

/* The model with int8 in the groups whose bits are set in `group_mask`. */
static model *create_int8_model(const int8_calibration *c, unsigned group_mask, int *layer_count,
                                GError **error)
{
    g_autoptr(weights) values = select_float_weights(c->fp32_model->graph, c->fp32_model->weights);
    *layer_count = 0;
    for (guint i = 0; i < c->layers->len; i++) {
        if (group_mask & 1U << get_group_index(c, i)) {
            activation_stats_link(values, c->activation_stats, c->layers->pdata[i]);
            ++*layer_count;
        }
    }
    return model_new(c->fp32_model->card, values, ENGINE_COMPILED, error);
}

/* Adds to `sum` the squared error of each head's output, relative to its energy. */
static bool add_output_error(const graph *g, inference_context *fp32, inference_context *int8,
                             double *sum, GError **error)
{
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++) {
        if (!g->outputs[i] || g->outputs[i]->operation != OP_CONV)
            continue;
        struct feature_map expected, actual;
        if (!inference_get_output(fp32, i, &expected, error) ||
            !inference_get_output(int8, i, &actual, error))
            return false;
        double squared_error = 0, energy = 1e-12;
        for (int j = 0; j < expected.height * expected.width * expected.channels; j++) {
            squared_error += pow(expected.values[j] - actual.values[j], 2);
            energy += pow(expected.values[j], 2);
        }
        *sum += squared_error / energy;
    }
    return true;
}

/* By node index: its pixels for each pixel of the image. */
static double *compute_relative_areas(const graph *g)
{
    double *areas = g_new0(double, g->nodes->len);
    for (int i = 0; i < g->input_count; i++)
        areas[g->inputs[i].node->index] = pow(g->inputs[i].stride, -2);
    for (guint i = 0; i < g->nodes->len; i++) {
        const struct node *node = g->nodes->pdata[i];
        double scale = node->operation == OP_UPSAMPLE ? 2 : 1.0 / MAX(node->window.stride, 1);
        if (node->input_count)
            areas[i] = areas[node->inputs[0]->index] * scale * scale;
    }
    return areas;
}

static void compute_costs(int8_calibration *c)
{
    g_autofree double *areas = compute_relative_areas(c->fp32_model->graph);
    double total = 0;
    for (guint i = 0; i < c->layers->len; i++) {
        const struct node *layer = c->layers->pdata[i];
        double cost = areas[layer->index] * (double)shape_numel(layer->weight->shape);
        c->ranking[get_group_index(c, i)].cost += cost;
        total += cost;
    }
    for (int i = 0; total > 0 && i < GROUP_COUNT; i++)
        c->ranking[i].cost /= total;
}

/* `references` are the float32 model's contexts, one for each image. */
static bool measure_group_error(const int8_calibration *c, struct group *group,
                                const GPtrArray *references, GError **error)
{
    int layer_count;
    g_autoptr(model) int8_model = create_int8_model(c, 1U << group->index, &layer_count, error);
    for (guint i = 0; int8_model && i < references->len; i++) {
        g_autoptr(inference_context) int8 =
            begin_item_inference(int8_model, c->dataset, i, references->len, error);
        if (!int8 ||
            !add_output_error(int8_model->graph, references->pdata[i], int8, &group->error, error))
            return false;
    }
    return int8_model != NULL;
}

static int compare_by_descending_error_per_cost(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    double first = a->cost > 0 ? a->error / a->cost : 0;
    double second = b->cost > 0 ? b->error / b->cost : 0;
    return (first < second) - (first > second);
}

static bool rank_groups(int8_calibration *c, GError **error)
{
    g_autoptr(GPtrArray) references = g_ptr_array_new_with_free_func((GDestroyNotify)inference_end);
    guint count = MIN(c->dataset->items->len, SENSITIVITY_IMAGES);
    for (guint i = 0; i < count; i++) {
        inference_context *context =
            begin_item_inference(c->fp32_model, c->dataset, i, count, error);
        if (!context)
            return false;
        g_ptr_array_add(references, context);
    }
    compute_costs(c);
    for (int i = 0; i < GROUP_COUNT; i++) {
        c->ranking[i].index = i;
        if (c->ranking[i].cost > 0 && !measure_group_error(c, &c->ranking[i], references, error))
            return false;
    }
    qsort(c->ranking, GROUP_COUNT, sizeof *c->ranking, compare_by_descending_error_per_cost);
    c->is_ranked = true;
    return true;
}

model *int8_calibration_create_model(int8_calibration *self, double float_fraction,
                                     struct layer_counts *counts, GError **error)
{
    if (float_fraction > 0 && !self->is_ranked && !rank_groups(self, error))
        return NULL;
    unsigned group_mask = ~0U;
    for (int i = 0; float_fraction > 0 && i < GROUP_COUNT; i++) {
        if (self->ranking[i].cost <= float_fraction) {
            float_fraction -= self->ranking[i].cost;
            group_mask &= ~(1U << self->ranking[i].index);
        }
    }
    counts->eligible = (int)self->layers->len;
    return create_int8_model(self, group_mask, &counts->int8, error);
}
