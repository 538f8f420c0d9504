/*
 * Calibration statistics of a convolution's input, stored beside its weights in the model file. The
 * compiled engine runs in int8 exactly those convolutions that have statistics. The weight set owns
 * them, and only one thread may update a set.
 */
#pragma once

#include "nn/graph.h"

/* The statistics are [STATS_ROW_COUNT,C]. */
enum { STATS_MIN, STATS_MAX, STATS_MEAN, STATS_ROW_COUNT };

/* Whether int8 would make this node faster. */
bool node_supports_int8(const struct node *node);

/* NULL if the node has none. */
const struct weight *activation_stats_find(const weights *set, const struct node *node);

/* Shares the statistics that `node` has in `from`, if any. */
void activation_stats_link(weights *to, const weights *from, const struct node *node);

/* Accumulates one image's `values`, [pixel_count,C]. `image_index` counts from 0. */
void activation_stats_update(weights *set, const struct node *node, const float *values,
                             gsize pixel_count, int image_index);
