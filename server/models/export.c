#include "models/export.h"

#include "models/architecture.h"

/* Pads [1,C,H,W] below and to the right, to `size`, which is int64 [2]. */
static onnx_value pad_to_size(onnx_builder *b, onnx_value x, onnx_value size, float fill)
{
    onnx_value padding = ONNX(b, "Sub", size, onnx_get_sizes(b, x, AXIS_HEIGHT, AXIS_WIDTH + 1));
    onnx_value zeros = onnx_ints(b, INTS(0, 0, 0, 0, 0, 0));
    onnx_value pads = onnx_concat(b, 0, (onnx_value[]){zeros, padding, NULL});
    return ONNX(b, "Pad", x, pads, onnx_float(b, fill));
}

struct exported_image export_add_image(onnx_builder *b, const char *name)
{
    onnx_value pixels = onnx_add_input(b, name, ONNX_UINT8, "1,height,width,3");
    onnx_value size = onnx_get_sizes(b, pixels, 1, 3);
    onnx_value stride = onnx_int(b, NETWORK_STRIDE);
    onnx_value cell_counts =
        ONNX(b, "Div", ONNX(b, "Add", size, onnx_int(b, NETWORK_STRIDE - 1)), stride);

    onnx_value x = onnx_transpose(b, onnx_cast(b, pixels, ONNX_FLOAT), INTS(0, 3, 1, 2));
    x = pad_to_size(b, x, ONNX(b, "Mul", cell_counts, stride), PADDING_GRAY);
    x = ONNX(b, "Mul", x, onnx_floats(b, SHAPE(3, 1, 1), model_input_transform.scale));
    x = ONNX(b, "Add", x, onnx_floats(b, SHAPE(3, 1, 1), model_input_transform.shift));
    return (struct exported_image){x, size};
}

onnx_value export_denormalize(onnx_builder *b, onnx_value normalized, onnx_value size)
{
    onnx_value x = ONNX(b, "Slice", normalized, onnx_ints(b, INTS(0, 0)), size,
                        onnx_ints(b, INTS(AXIS_HEIGHT, AXIS_WIDTH)));
    x = ONNX(b, "Sub", x, onnx_floats(b, SHAPE(3, 1, 1), model_input_transform.shift));
    x = ONNX(b, "Div", x, onnx_floats(b, SHAPE(3, 1, 1), model_input_transform.scale));
    x = ONNX(b, "Round", ONNX(b, "Clip", x, onnx_float(b, 0), onnx_float(b, 255)));
    return onnx_cast(b, onnx_transpose(b, x, INTS(0, 2, 3, 1)), ONNX_UINT8);
}

/* Declared as the engines take it, float32 [1,H/stride,W/stride,C], and padded with zeros. */
static onnx_value add_extra_input(onnx_builder *b, struct graph_input input, onnx_value images)
{
    g_autofree char *shape =
        g_strdup_printf("1,%s_height,%s_width,%d", input.name, input.name, input.node->channels);
    onnx_value x = onnx_add_input(b, input.name, ONNX_FLOAT, shape);
    onnx_value image_size = onnx_get_sizes(b, images, AXIS_HEIGHT, AXIS_WIDTH + 1);
    onnx_value size = ONNX(b, "Div", image_size, onnx_int(b, input.stride));
    return pad_to_size(b, onnx_transpose(b, x, INTS(0, 3, 1, 2)), size, 0);
}

void export_add_network(onnx_builder *b, const model *m, onnx_value images, unsigned requested,
                        onnx_value outputs[GRAPH_MAX_OUTPUTS])
{
    onnx_value inputs[GRAPH_MAX_INPUTS] = {images};
    for (int i = 1; i < m->graph->input_count; i++)
        inputs[i] = add_extra_input(b, m->graph->inputs[i], images);
    onnx_add_network(b, m->graph, m->weights, inputs, requested, outputs);
}

GBytes *model_export_onnx(const model *m)
{
    g_autoptr(onnx_builder) b = onnx_builder_new();
    m->config->architecture->export_onnx(b, m);
    g_autofree char *card = json_dumps(m->card, JSON_COMPACT);
    onnx_add_metadata(b, "card", card);
    return onnx_builder_serialize(b, m->config->architecture->name);
}
