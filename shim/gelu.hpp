// GELU for training on a CPU. LibTorch's evaluates erf and exp to the last bit, which takes about
// three times as long.
#pragma once

#include <ATen/ATen.h>

bool supports_fast_gelu(const at::Tensor &input);
at::Tensor apply_fast_gelu(const at::Tensor &input);
