// Shapes, arithmetic, reductions and layers.
#include "concatenation.hpp"
#include "depthwise.hpp"
#include "gelu.hpp"
#include "normalization.hpp"
#include "scope.hpp"

namespace
{
at::Tensor activate(const at::Tensor &x, activation kind)
{
    switch (kind) {
    case ACT_RELU: return at::relu(x);
    case ACT_SILU: return at::silu(x);
    case ACT_SIGMOID: return at::sigmoid(x);
    case ACT_GELU: return supports_fast_gelu(x) ? apply_fast_gelu(x) : at::gelu(x);
    default: return x;
    }
}
} // namespace

tensor *t_reshape(scope *s, tensor *x, shape shape) noexcept
{
    return RESULT(unwrap(x).reshape(at::IntArrayRef(shape.sizes, shape.rank)));
}

tensor *t_permute(scope *s, tensor *x, shape order) noexcept
{
    return RESULT(unwrap(x).permute(at::IntArrayRef(order.sizes, order.rank)));
}

tensor *t_transpose(scope *s, tensor *x, int dim, int other_dim) noexcept
{
    return RESULT(unwrap(x).transpose(dim, other_dim));
}

tensor *t_narrow(scope *s, tensor *x, int dim, int64_t start, int64_t length) noexcept
{
    return RESULT(unwrap(x).narrow(dim, start, length));
}

tensor *t_index_select(scope *s, tensor *x, tensor *indices) noexcept
{
    return RESULT(unwrap(x).index_select(0, unwrap(indices)));
}

tensor *t_scatter_max(scope *s, tensor *values, tensor *indices, int64_t length) noexcept
{
    return RESULT(unwrap(values).new_zeros(length).scatter_reduce(
        0, unwrap(indices), unwrap(values).flatten(), "amax"));
}

tensor *t_cat(scope *s, tensor *const *parts, int count, int dim) noexcept
{
    return guard_tensor(s, __func__, [&] {
        const std::vector<at::Tensor> values = unwrap_all(parts, count);
        return supports_channel_concat(values, dim) ? concatenate_channels(values)
                                                    : at::cat(values, dim);
    });
}

tensor *t_add(scope *s, tensor *a, tensor *b) noexcept
{
    return RESULT(at::add(unwrap(a), unwrap(b)));
}

tensor *t_sub(scope *s, tensor *a, tensor *b) noexcept
{
    return RESULT(at::sub(unwrap(a), unwrap(b)));
}

tensor *t_mul(scope *s, tensor *a, tensor *b) noexcept
{
    return RESULT(at::mul(unwrap(a), unwrap(b)));
}

tensor *t_div(scope *s, tensor *a, tensor *b) noexcept
{
    return RESULT(at::div(unwrap(a), unwrap(b)));
}

tensor *t_minimum(scope *s, tensor *a, tensor *b) noexcept
{
    return RESULT(at::minimum(unwrap(a), unwrap(b)));
}

tensor *t_maximum(scope *s, tensor *a, tensor *b) noexcept
{
    return RESULT(at::maximum(unwrap(a), unwrap(b)));
}

tensor *t_matmul(scope *s, tensor *a, tensor *b) noexcept
{
    return RESULT(at::matmul(unwrap(a), unwrap(b)));
}

tensor *t_mul_scalar(scope *s, tensor *x, double factor) noexcept
{
    return RESULT(unwrap(x) * factor);
}

tensor *t_add_scalar(scope *s, tensor *x, double offset) noexcept
{
    return RESULT(unwrap(x) + offset);
}

tensor *t_pow(scope *s, tensor *x, double exponent) noexcept
{
    return RESULT(at::pow(unwrap(x), exponent));
}

tensor *t_exp(scope *s, tensor *x) noexcept
{
    return RESULT(at::exp(unwrap(x)));
}

tensor *t_atan(scope *s, tensor *x) noexcept
{
    return RESULT(at::atan(unwrap(x)));
}

tensor *t_relu(scope *s, tensor *x) noexcept
{
    return RESULT(at::relu(unwrap(x)));
}

tensor *t_sigmoid(scope *s, tensor *x) noexcept
{
    return RESULT(at::sigmoid(unwrap(x)));
}

tensor *t_log_sigmoid(scope *s, tensor *x) noexcept
{
    return RESULT(at::log_sigmoid(unwrap(x)));
}

tensor *t_log_softmax(scope *s, tensor *x, int dim) noexcept
{
    return RESULT(at::log_softmax(unwrap(x), dim));
}

tensor *t_to_float(scope *s, tensor *x) noexcept
{
    return RESULT(unwrap(x).to(at::kFloat));
}

tensor *t_sum(scope *s, tensor *x) noexcept
{
    return RESULT(unwrap(x).sum());
}

tensor *t_mean(scope *s, tensor *x) noexcept
{
    return RESULT(unwrap(x).mean());
}

tensor *t_sum_dim(scope *s, tensor *x, int dim) noexcept
{
    return RESULT(unwrap(x).sum(dim, /*keepdim=*/true));
}

tensor *t_mean_dim(scope *s, tensor *x, int dim) noexcept
{
    return RESULT(unwrap(x).mean(dim, /*keepdim=*/true));
}

tensor *t_amax(scope *s, tensor *x, int dim) noexcept
{
    return RESULT(unwrap(x).amax(dim, /*keepdim=*/true));
}

tensor *t_logsumexp(scope *s, tensor *x, int dim) noexcept
{
    return RESULT(unwrap(x).logsumexp(dim, /*keepdim=*/true));
}

tensor *t_conv2d(scope *s, tensor *x, tensor *weight, tensor *bias, window window,
                 int groups) noexcept
{
    return guard_tensor(s, __func__, [&] {
        const at::ScalarType type = s->options.bfloat16 ? at::kBFloat16 : at::kFloat;
        const at::Tensor input = unwrap(x).to(type), weights = unwrap(weight).to(type);
        const at::Tensor shift = bias ? unwrap(bias).to(type) : at::Tensor();
        if (!supports_depthwise(input, weights, groups))
            return at::conv2d(input, weights, shift, window.stride, window.padding, window.dilation,
                              groups);
        at::Tensor sums = depthwise_conv(input, weights, window);
        return bias ? sums + shift.view({-1, 1, 1}) : sums;
    });
}

tensor *t_reflection_pad2d(scope *s, tensor *x, int padding) noexcept
{
    return RESULT(at::reflection_pad2d(unwrap(x), {padding, padding, padding, padding}));
}

tensor *t_batch_norm(scope *s, tensor *x, batch_norm norm) noexcept
{
    return guard_tensor(s, __func__, [&] {
        TORCH_CHECK(!norm.training || unwrap(x).numel() > unwrap(x).size(1),
                    "training needs more than one value for each channel");
        if (supports_fused_batch_norm(unwrap(x), norm))
            return normalize_and_activate(unwrap(x), norm);
        return activate(at::batch_norm(unwrap(x), unwrap(norm.weight), unwrap(norm.bias),
                                       unwrap(norm.mean), unwrap(norm.variance), norm.training,
                                       norm.momentum, norm.epsilon,
                                       /*cudnn_enabled=*/true),
                        norm.activation);
    });
}

tensor *t_layer_norm(scope *s, tensor *x, tensor *weight, tensor *bias, double epsilon) noexcept
{
    return guard_tensor(s, __func__, [&] {
        const at::Tensor pixels = unwrap(x).permute({0, 2, 3, 1});
        return at::layer_norm(pixels, {pixels.size(3)}, unwrap(weight).to(pixels.dtype()),
                              unwrap(bias).to(pixels.dtype()), epsilon)
            .permute({0, 3, 1, 2});
    });
}

tensor *t_activate(scope *s, tensor *x, activation activation) noexcept
{
    return RESULT(activate(unwrap(x), activation));
}

tensor *t_max_pool2d(scope *s, tensor *x, window window) noexcept
{
    return RESULT(at::max_pool2d(unwrap(x), window.kernel, window.stride, window.padding));
}

tensor *t_avg_pool2d(scope *s, tensor *x, window window) noexcept
{
    return RESULT(at::avg_pool2d(unwrap(x), window.kernel, window.stride, window.padding));
}

tensor *t_global_avg_pool(scope *s, tensor *x) noexcept
{
    return RESULT(at::adaptive_avg_pool2d(unwrap(x), {1, 1}));
}

tensor *t_upsample_nearest(scope *s, tensor *x, int factor) noexcept
{
    return RESULT(at::upsample_nearest2d(unwrap(x),
                                         {unwrap(x).size(2) * factor, unwrap(x).size(3) * factor}));
}

tensor *t_upsample_bilinear(scope *s, tensor *x, int factor) noexcept
{
    return RESULT(at::upsample_bilinear2d(unwrap(x),
                                          {unwrap(x).size(2) * factor, unwrap(x).size(3) * factor},
                                          /*align_corners=*/false));
}

tensor *t_dropout(scope *s, tensor *x, double rate) noexcept
{
    return RESULT(at::dropout(unwrap(x), rate, /*train=*/true));
}
