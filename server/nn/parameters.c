/* The values of a graph's parameters: initialized, validated, or transferred from another network.
 */
#include "nn/graph.h"

#include "base/names.h"

gsize graph_count_trainable(const graph *g)
{
    gsize count = 0;
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        count += parameter->trainable ? shape_numel(parameter->shape) : 0;
    }
    return count;
}

weights *graph_initial_weights(const graph *g, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    weights *set = weights_new();
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        gsize count = shape_numel(parameter->shape);
        float *values = g_new(float, count);
        for (gsize j = 0; j < count; j++) {
            float noise = parameter->spread * (float)g_rand_double_range(random, -1, 1);
            values[j] = parameter->initial ? parameter->initial[j] : parameter->center + noise;
        }
        weights_put(set, parameter->name, parameter->shape, values);
    }
    return set;
}

bool graph_check_weights(const graph *g, const weights *set, GError **error)
{
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        const struct weight *weight =
            weights_require(set, parameter->name, parameter->shape, error);
        if (!weight)
            return false;
        if (!weight_is_finite(weight))
            return fail(error, ERROR_INVALID_ARGUMENT, "tensor '%s' holds NaN or infinity",
                        parameter->name);
    }
    return true;
}

static void transfer_rows(const struct parameter *parameter, weights *to,
                          const struct parameter *source, const struct weight *trained)
{
    gsize rows = (gsize)parameter->shape.sizes[0], length = shape_numel(parameter->shape) / rows;
    if (shape_numel(source->shape) != length * (gsize)source->shape.sizes[0])
        return;
    g_autofree float *trained_values = weight_to_floats(trained);
    float *values = weight_to_floats(weights_find(to, parameter->name));
    for (gsize row = 0; row < rows; row++) {
        int match = names_find(source->row_names, parameter->row_names[row]);
        if (match >= 0)
            memcpy(values + row * length, trained_values + (gsize)match * length,
                   length * sizeof *values);
    }
    weights_put(to, parameter->name, parameter->shape, values);
}

void graph_transfer_weights(const graph *to_graph, weights *to, const graph *from_graph,
                            const weights *from)
{
    for (guint i = 0; i < to_graph->parameters->len; i++) {
        const struct parameter *parameter = to_graph->parameters->pdata[i];
        const struct parameter *source = graph_find_parameter(from_graph, parameter->name);
        const struct weight *trained = weights_find(from, parameter->name);
        if (source && parameter->row_names)
            transfer_rows(parameter, to, source, trained);
        else if (source && shape_equal(source->shape, parameter->shape))
            weights_link(to, parameter->name, trained);
    }
}
