// A depthwise convolution with its own backward pass. On channels-last CPU tensors LibTorch's falls
// back to one matrix product per channel, which takes longer than the rest of a mobile network.
#pragma once

#include "shim.h"

#include <ATen/ATen.h>

bool supports_depthwise(const at::Tensor &input, const at::Tensor &weights, int groups);

// input: [N,C,H,W], filters: [C,1,K,K]
at::Tensor depthwise_conv(const at::Tensor &input, const at::Tensor &weights, window window);
