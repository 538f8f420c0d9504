#include "nn/weights.h"

#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new_static(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(weights) set = safetensors_read(file, &error);
    require_one_of(set, error);
    for (GTreeNode *at = set ? g_tree_node_first(set->by_name) : NULL; at;
         at = g_tree_node_next(at))
        if (((const struct weight *)g_tree_node_value(at))->dtype != DTYPE_OTHER)
            weight_is_finite(g_tree_node_value(at));
    return 0;
}
