#include "nn/activation_stats.h"

#include "simd.h"

static char *format_stats_name(const struct node *node)
{
    return g_strconcat("int8/", node->weight->name, NULL);
}

static struct shape get_stats_shape(const struct node *node)
{
    return SHAPE(STATS_ROW_COUNT, node->inputs[0]->channels);
}

bool node_supports_int8(const struct node *node)
{
    enum { MIN_CHANNELS = 3, MIN_PRODUCTS = 16 };
    int channels = node->operation == OP_CONV ? node->inputs[0]->channels : 0;
    return channels >= MIN_CHANNELS && node->groups == 1 && !node->pooled &&
           channels * node->window.kernel * node->window.kernel >= MIN_PRODUCTS;
}

const struct weight *activation_stats_find(const weights *set, const struct node *node)
{
    g_autofree char *name = node_supports_int8(node) ? format_stats_name(node) : NULL;
    const struct weight *stats =
        name ? weights_require(set, name, get_stats_shape(node), NULL) : NULL;
    return stats && weight_is_finite(stats) ? stats : NULL;
}

void activation_stats_link(weights *to, const weights *from, const struct node *node)
{
    const struct weight *stats = activation_stats_find(from, node);
    if (stats)
        weights_link(to, stats->name, stats);
}

VECTORIZED static void accumulate_stats(float *restrict stats, gsize channels, const float *values,
                                        gsize pixel_count, float mean_weight)
{
    for (gsize p = 0; p < pixel_count; p++, values += channels) {
        for (gsize c = 0; c < channels; c++) {
            stats[STATS_MIN * channels + c] = MIN(stats[STATS_MIN * channels + c], values[c]);
            stats[STATS_MAX * channels + c] = MAX(stats[STATS_MAX * channels + c], values[c]);
            stats[STATS_MEAN * channels + c] += values[c] * mean_weight;
        }
    }
}

void activation_stats_update(weights *set, const struct node *node, const float *values,
                             gsize pixel_count, int image_index)
{
    gsize channels = (gsize)node->inputs[0]->channels;
    const struct weight *previous = activation_stats_find(set, node);
    float *stats = previous ? weight_to_floats(previous) : g_new0(float, STATS_ROW_COUNT *channels);
    float mean_weight = 1 / (float)(image_index + 1);
    for (gsize c = 0; c < channels; c++)
        stats[STATS_MEAN * channels + c] *= 1 - mean_weight;
    accumulate_stats(stats, channels, values, pixel_count, mean_weight / (float)pixel_count);
    g_autofree char *name = format_stats_name(node);
    weights_put(set, name, get_stats_shape(node), stats);
}
