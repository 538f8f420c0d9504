/* Small combinations of layers that several networks use. */
#pragma once

#include "nn/graph.h"

/* The two layers are named `prefix` + each of these. */
struct layer_names {
    const char *prefix, *conv, *norm;
};

/* Convolution, batch norm, activation. */
struct node *conv_norm(graph *g, struct layer_names names, struct node *x, struct conv conv,
                       enum activation activation);

/* The same, named `name`.conv and `name`.bn. */
struct node *conv_block(graph *g, const char *name, struct node *x, struct conv conv,
                        enum activation activation);

/* A biased 1x1 convolution with a channel for each of `rows`, which it takes over. */
struct node *named_outputs(graph *g, const char *name, struct node *x, GStrv rows);
