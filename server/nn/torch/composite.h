/* Operations of a graph that take several of the shim's. All are on [N,C,H,W]. */
#pragma once

#include "nn/torch/tensors.h"

/* Of each image's channels: [N,C,1,1]. */
struct moments {
    tensor *mean, *deviation;
};

struct moments t_moments(scope *s, tensor *x);
tensor *t_adain(scope *s, tensor *contents_then_styles);
tensor *t_criss_cross(scope *s, tensor *query, tensor *key, tensor *value);
