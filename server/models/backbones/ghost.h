/* The blocks of MTL-FFDet's backbone and neck: YOLOv5's layout with GhostNet's convolutions. */
#pragma once

#include "nn/graph.h"

/* Convolution, batch norm, SiLU. */
struct node *silu_conv(graph *g, const char *name, struct node *x, struct conv conv);

/* Half of the channels by `conv`, and the other half cheaply from those. */
struct node *ghost_conv(graph *g, const char *name, struct node *x, struct conv conv);

/* A cross-stage-partial block of `depth` Ghost bottlenecks. */
struct node *c3_ghost(graph *g, const char *name, struct node *x, int channels, int depth);

/* Spatial pyramid pooling (SPPF). */
struct node *pyramid_pool(graph *g, const char *name, struct node *x, int channels);
