/* The attention modules of the AFN paper's Table 4. Each keeps its input's shape. */
#pragma once

#include "nn/graph.h"

typedef struct node *(*attention_module)(graph *g, struct node *x);

/* NULL if there is none of that name. */
attention_module attention_find(const char *name);
