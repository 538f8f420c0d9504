/*
 * A network, written once for both engines and the ONNX exporter: named inputs, nodes in execution
 * order, and the parameters that they read. A graph holds no values and fits any image size. Every
 * node produces [N,C,H,W]; a linear layer is a 1x1 convolution on a pooled map.
 *
 * A graph is reference-counted and owns its nodes, parameters and names. One thread builds it;
 * after that any thread may read it.
 */
#pragma once

#include "nn/weights.h"

enum operation {
    OP_INPUT,
    OP_CONV,
    OP_BATCH_NORM,
    OP_LAYER_NORM,
    OP_ACTIVATION,
    OP_ADD,
    OP_MULTIPLY,
    OP_CONCAT,
    OP_MAX_POOL,
    OP_AVERAGE_POOL,
    OP_GLOBAL_AVERAGE,
    OP_UPSAMPLE,
    OP_DROPOUT,
    OP_REVERSE_GRADIENT,
    /* Only the torch engine runs these. */
    OP_MEAN,
    OP_MAX,
    OP_TRANSPOSE,
    OP_GAIN,
    OP_REFLECTION_PAD,
    OP_CRISS_CROSS,
    OP_ADAIN,
};

enum axis { AXIS_CHANNELS = 1, AXIS_HEIGHT, AXIS_WIDTH };

enum { NODE_MAX_INPUTS = 4, GRAPH_MAX_INPUTS = 4, GRAPH_MAX_OUTPUTS = 8 };

struct parameter {
    int index;
    const char *name;
    struct shape shape;
    bool trainable; /* false for running statistics and constants */
    int stage;      /* of the backbone, from 1; 0 outside it */

    /* Its initial values: `initial` if set, else uniform in `center` +- `spread`. */
    float *initial;
    float center, spread;

    /* If set, what each output channel means, so that fine-tuning can match them by name. */
    GStrv row_names;
};

struct node {
    int index;
    enum operation operation;
    struct node *inputs[NODE_MAX_INPUTS];
    int input_count;
    int channels;
    bool pooled; /* H = W = 1, whatever the image */

    struct window window;
    int groups;
    enum axis axis;
    enum activation activation;
    struct parameter *weight, *bias, *mean, *variance;
    float epsilon, momentum, drop_rate;
};

/* For an image of H x W, an input is [N,C,H/stride,W/stride]. Its node holds C. */
struct graph_input {
    const char *name;
    struct node *node;
    int stride;
};

typedef struct graph {
    GPtrArray *nodes, *parameters;

    /* The first is always "image": RGB at stride 1. Engines take their values in this order. */
    struct graph_input inputs[GRAPH_MAX_INPUTS];
    int input_count;
    struct node *input; /* the node of "image" */

    /* The compiled engine stops at the requested output, so build optional heads last. */
    struct node *outputs[GRAPH_MAX_OUTPUTS];

    int stage; /* given to the parameters made from now on */
    GStringChunk *names;
    GHashTable *parameters_by_name;
} graph;

graph *graph_new(void);
graph *graph_ref(graph *g);
void graph_unref(graph *g);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graph, graph_unref)

/* A name that lives as long as the graph. */
const char *graph_name(graph *g, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Declares another input, at any point in the graph. Image sizes must be multiples of `stride`. */
struct node *graph_add_input(graph *g, const char *name, int channels, int stride);

/* The index in `inputs`, or -1 if the graph has no such input. */
int graph_find_input(const graph *g, const char *name);

/* Zero means 1 for the sizes and groups. Padding is (kernel - 1) / 2, times the dilation. */
struct conv {
    int channels, kernel, stride, dilation, groups;
    bool bias;
    int padding; /* if not the usual; NO_PADDING for none */
};

enum { NO_PADDING = -1 };

/* Zero means PyTorch's default. */
struct norm {
    float epsilon, momentum;
};

/* Layers of one name share their parameters. */
struct node *graph_conv(graph *g, const char *name, struct node *x, struct conv conv);
struct node *graph_batch_norm(graph *g, const char *name, struct node *x, struct norm norm);
/* Over each pixel's channels. */
struct node *graph_layer_norm(graph *g, const char *name, struct node *x);
struct node *graph_activate(graph *g, struct node *x, enum activation activation);
/* `b` may be pooled, and is then broadcast over `a`. */
struct node *graph_add(graph *g, struct node *a, struct node *b);
struct node *graph_multiply(graph *g, struct node *a, struct node *b);
struct node *graph_concat(graph *g, struct node *const *parts, int count);
struct node *graph_concat2(graph *g, struct node *a, struct node *b);
struct node *graph_max_pool(graph *g, struct node *x, int kernel, int stride);
/* With a stride of `kernel`, and no padding. */
struct node *graph_average_pool(graph *g, struct node *x, int kernel);
struct node *graph_global_average(graph *g, struct node *x);
/* Nearest neighbor, by two. */
struct node *graph_upsample(graph *g, struct node *x);
struct node *graph_dropout(graph *g, struct node *x, float rate);
/* The identity in the forward pass; negates the gradient in the backward pass. */
struct node *graph_reverse_gradient(graph *g, struct node *x);

/* OP_MEAN or OP_MAX, which leaves that axis with size 1. */
struct node *graph_reduce(graph *g, enum operation operation, struct node *x, enum axis axis);
/* Exchanges the channels with this axis. Only graph_reduce() and graph_multiply() may read it. */
struct node *graph_transpose(graph *g, struct node *x, enum axis axis);
/* Multiplies by a scalar parameter, initially `value`. */
struct node *graph_gain(graph *g, const char *name, struct node *x, float value, bool trainable);
/* By one pixel on each side. */
struct node *graph_reflection_pad(graph *g, struct node *x);
/* Each pixel attends to the others in its row and column (Huang et al., 2019). */
struct node *graph_criss_cross(graph *g, struct node *query, struct node *key, struct node *value);
/* [2N,C,H,W] -> [N,C,H,W]: the first half, with the second half's means and deviations. */
struct node *graph_adain(graph *g, struct node *x);

/* Removes the nodes that were added after `last`, and their parameters. */
void graph_truncate_after(graph *g, const struct node *last);

/* Each node's use count in the subgraph that computes `outputs`, a bit mask. An output is a use. */
int *graph_count_uses(const graph *g, unsigned outputs);

gsize graph_count_trainable(const graph *g);

/* NULL if there is none. */
struct parameter *graph_find_parameter(const graph *g, const char *name);

/* Initial values for every parameter. */
weights *graph_initial_weights(const graph *g, guint32 seed);

/* Whether `set` has finite values of the right shape for every parameter. */
bool graph_check_weights(const graph *g, const weights *set, GError **error);

/* Copies into `to` the tensors whose name and shape match, and named rows by their name. */
void graph_transfer_weights(const graph *to_graph, weights *to, const graph *from_graph,
                            const weights *from);
