/* ONNX operators that take attributes or constant operands, as functions. See builder.h. */
#pragma once

#include "nn/onnx/builder.h"

onnx_value onnx_cast(onnx_builder *b, onnx_value x, enum onnx_type type);
onnx_value onnx_transpose(onnx_builder *b, onnx_value x, struct int_list order);
/* A size of 0 keeps that of the input, and one size may be -1. */
onnx_value onnx_reshape(onnx_builder *b, onnx_value x, struct int_list shape);
/* The indices from `start` to before `end` on one axis. */
onnx_value onnx_slice(onnx_builder *b, onnx_value x, int axis, int64_t start, int64_t end);
/* `parts` ends with NULL. */
onnx_value onnx_concat(onnx_builder *b, int axis, const onnx_value *parts);
/* `op_type` is ReduceMean or ReduceMax. The axes remain, with size 1. */
onnx_value onnx_reduce(onnx_builder *b, const char *op_type, onnx_value x, struct int_list axes);
onnx_value onnx_softmax(onnx_builder *b, onnx_value x, int axis);
/* x * scale + shift */
onnx_value onnx_scale(onnx_builder *b, onnx_value x, float scale, float shift);
/* Upsamples [N,C,H,W] by `factor`, with pixel centers at half-integers. */
onnx_value onnx_upsample(onnx_builder *b, onnx_value x, const char *mode, int factor);

/* The sizes of axes `start` to before `end`, as int64 [end - start]. */
onnx_value onnx_get_sizes(onnx_builder *b, onnx_value x, int start, int end);
/* 0, 1, ... up to the size of that axis of `x`, as int64. */
onnx_value onnx_get_indices(onnx_builder *b, onnx_value x, int axis);
