/* The offset of each op's output in one arena, for one image size. A plan owns its layout. */
#pragma once

#include "nn/compiled/compiled_graph.h"

enum { ARENA_ALIGNMENT = 64 };

struct layout {
    struct view *views; /* by op index */
    char *arena;        /* values that are never needed at the same time share space */
    gsize arena_bytes;
};

void layout_init(struct layout *layout, const struct compiled_graph *compiled, int height,
                 int width);
void layout_clear(struct layout *layout);
