#include "train/frozen.h"

/* Whether no parameter upstream of it is trained, and it behaves the same in training. */
static bool is_frozen(const struct node *node, const network *net, const bool *frozen)
{
    if (node->operation == OP_INPUT) /* the engine is given only the image */
        return node->index == net->graph->input->index;
    bool result = node->operation < OP_DROPOUT && (!node->weight || !node->weight->trainable ||
                                                   network_is_frozen(net, node->weight));
    for (int i = 0; i < node->input_count; i++)
        result &= frozen[node->inputs[i]->index];
    return result;
}

static void add_output(graph *g, struct node *node)
{
    int i = 0;
    while (g->outputs[i] && g->outputs[i] != node)
        i++;
    g->outputs[i] = node;
}

frozen_part *frozen_part_new(const model_config *config, const network *net, weights *values)
{
    if (engine_get_default_kind() == ENGINE_TORCH || config->task == TASK_STYLIZE)
        return NULL;
    graph *g = model_config_build_graph(config); /* its nodes are numbered as the network's are */
    g_autoptr(frozen_part) part = g_new(frozen_part, 1);
    *part = (frozen_part){g, NULL, {g_new0(bool, g->nodes->len), g_new0(tensor *, g->nodes->len)}};
    bool *frozen = part->precomputed.is_computed;
    memset((void *)g->outputs, 0, sizeof g->outputs);
    for (guint i = 0; i < g->nodes->len; i++) {
        const struct node *node = g->nodes->pdata[i];
        frozen[i] = is_frozen(node, net, frozen);
        for (int j = 0; j < node->input_count && !frozen[i]; j++)
            if (frozen[node->inputs[j]->index] && node->inputs[j] != g->input)
                add_output(g, node->inputs[j]);
    }
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++)
        if (net->graph->outputs[i] && frozen[net->graph->outputs[i]->index])
            add_output(g, g->nodes->pdata[net->graph->outputs[i]->index]);
    part->engine = g->outputs[0] ? engine_new(ENGINE_COMPILED_FLOAT, g, values, NULL) : NULL;
    return part->engine ? g_steal_pointer(&part) : NULL;
}

void frozen_part_free(frozen_part *part)
{
    g_clear_pointer(&part->engine, engine_free);
    graph_unref(part->graph);
    g_free(part->precomputed.is_computed);
    g_free((void *)part->precomputed.values);
    g_free(part);
}

bool frozen_part_run(scope *s, frozen_part *part, struct image_batch images, GError **error)
{
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    if (!infer_batch(s, part->engine, part->graph, images, outputs, error))
        return false;
    for (int i = 0; i < GRAPH_MAX_OUTPUTS && outputs[i]; i++)
        part->precomputed.values[part->graph->outputs[i]->index] = outputs[i];
    return true;
}
