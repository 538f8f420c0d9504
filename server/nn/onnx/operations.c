#include "nn/onnx/operations.h"

onnx_value onnx_cast(onnx_builder *b, onnx_value x, enum onnx_type type)
{
    onnx_value result = ONNX(b, "Cast", x);
    onnx_set_int(b, "to", type);
    return result;
}

onnx_value onnx_transpose(onnx_builder *b, onnx_value x, struct int_list order)
{
    onnx_value result = ONNX(b, "Transpose", x);
    onnx_set_ints(b, "perm", order);
    return result;
}

onnx_value onnx_reshape(onnx_builder *b, onnx_value x, struct int_list shape)
{
    return ONNX(b, "Reshape", x, onnx_ints(b, shape));
}

onnx_value onnx_slice(onnx_builder *b, onnx_value x, int axis, int64_t start, int64_t end)
{
    return ONNX(b, "Slice", x, onnx_ints(b, INTS(start)), onnx_ints(b, INTS(end)),
                onnx_ints(b, INTS(axis)));
}

onnx_value onnx_concat(onnx_builder *b, int axis, const onnx_value *parts)
{
    onnx_value result = onnx_add_node(b, "Concat", parts);
    onnx_set_int(b, "axis", axis);
    return result;
}

onnx_value onnx_reduce(onnx_builder *b, const char *op_type, onnx_value x, struct int_list axes)
{
    onnx_value result = ONNX(b, op_type, x);
    onnx_set_ints(b, "axes", axes);
    return result;
}

onnx_value onnx_softmax(onnx_builder *b, onnx_value x, int axis)
{
    onnx_value result = ONNX(b, "Softmax", x);
    onnx_set_int(b, "axis", axis);
    return result;
}

onnx_value onnx_scale(onnx_builder *b, onnx_value x, float scale, float shift)
{
    if (scale != 1)
        x = ONNX(b, "Mul", x, onnx_float(b, scale));
    return shift != 0 ? ONNX(b, "Add", x, onnx_float(b, shift)) : x;
}

onnx_value onnx_upsample(onnx_builder *b, onnx_value x, const char *mode, int factor)
{
    onnx_value scales = onnx_floats(b, SHAPE(4), (float[]){1, 1, (float)factor, (float)factor});
    onnx_value result = ONNX(b, "Resize", x, "", scales);
    onnx_set_string(b, "mode", mode);
    return result;
}

onnx_value onnx_get_sizes(onnx_builder *b, onnx_value x, int start, int end)
{
    return onnx_slice(b, ONNX(b, "Shape", x), 0, start, end);
}

onnx_value onnx_get_indices(onnx_builder *b, onnx_value x, int axis)
{
    onnx_value size = ONNX(b, "Gather", ONNX(b, "Shape", x), onnx_int(b, axis));
    return ONNX(b, "Range", onnx_int(b, 0), size, onnx_int(b, 1));
}
