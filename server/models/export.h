/*
 * A model as an ONNX file, with its preprocessing and its decoding. docs/drones.md describes the
 * inputs and outputs. Any thread may export; the caller owns the result.
 */
#pragma once

#include "models/model.h"
#include "nn/onnx/network.h"

GBytes *model_export_onnx(const model *m);

/* For the architectures' exporters. */

struct exported_image {
    onnx_value normalized; /* float32 [1,3,H,W], padded as model_begin_inference() does */
    onnx_value size;       /* int64 [2], the height and width before padding */
};

/* Declares an input of uint8 RGB, [1,height,width,3]. */
struct exported_image export_add_image(onnx_builder *b, const char *name);

/* Adds the model's network, as onnx_add_network(). Declares any inputs after the image. */
void export_add_network(onnx_builder *b, const model *m, onnx_value images, unsigned requested,
                        onnx_value outputs[GRAPH_MAX_OUTPUTS]);

/* As model_denormalize(): uint8 [1,H,W,3] from [1,3,H,W], cropped to `size`. */
onnx_value export_denormalize(onnx_builder *b, onnx_value normalized, onnx_value size);
