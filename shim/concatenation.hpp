// Joins the channels of channels-last CPU tensors in one pass. LibTorch makes a pass for each part,
// through a general strided copy.
#pragma once

#include <ATen/ATen.h>

bool supports_channel_concat(at::TensorList parts, int dim);
at::Tensor concatenate_channels(at::TensorList parts);
