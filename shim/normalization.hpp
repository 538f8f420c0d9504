// Batch norm in training with its activation: two passes over memory in each direction, where
// LibTorch's separate operations take four forward and five backward, and save another tensor.
#pragma once

#include "scope.hpp"

bool supports_fused_batch_norm(const at::Tensor &input, const batch_norm &norm);
at::Tensor normalize_and_activate(const at::Tensor &input, const batch_norm &norm);
