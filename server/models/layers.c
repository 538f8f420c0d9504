#include "models/layers.h"

struct node *conv_norm(graph *g, struct layer_names names, struct node *x, struct conv conv,
                       enum activation activation)
{
    x = graph_conv(g, graph_name(g, "%s%s", names.prefix, names.conv), x, conv);
    x = graph_batch_norm(g, graph_name(g, "%s%s", names.prefix, names.norm), x, (struct norm){0});
    return graph_activate(g, x, activation);
}

struct node *conv_block(graph *g, const char *name, struct node *x, struct conv conv,
                        enum activation activation)
{
    return conv_norm(g, (struct layer_names){name, ".conv", ".bn"}, x, conv, activation);
}

struct node *named_outputs(graph *g, const char *name, struct node *x, GStrv rows)
{
    x = graph_conv(g, name, x, (struct conv){.channels = (int)g_strv_length(rows), .bias = true});
    x->weight->row_names = rows;
    x->bias->row_names = g_strdupv(rows);
    return x;
}
