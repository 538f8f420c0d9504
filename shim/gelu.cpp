#include "gelu.hpp"

#include "storage.hpp"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

namespace
{

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t STEP = int64_t{UNROLL} * LANES;
constexpr int64_t MIN_STEPS_PER_TASK = 1024;

// Writes GELU(x), or with `dy` the gradient of x.
template <typename T> VECTORIZED void compute_values(const T *x, const T *dy, T *out, int64_t count)
{
    for (int64_t at = 0; at < count; at += STEP) {
        f32x8 values[UNROLL], gate[UNROLL];
        FOR_UNROLLED (i)
            values[i] = load(x + at + int64_t{i} * LANES);
        f32x8_normal_cdf_unrolled(gate, values);
        FOR_UNROLLED (i) {
            const int64_t index = at + int64_t{i} * LANES;
            if (dy)
                store(out + index,
                      load(dy + index) *
                          (gate[i] + values[i] * f32x8_normal_pdf(values[i], gate[i])));
            else
                store(out + index, values[i] * gate[i]);
        }
    }
}

// Both tensors are channels-last. `dy` may be undefined.
template <typename T> at::Tensor compute_tensor(const at::Tensor &x, const at::Tensor &dy)
{
    at::Tensor out = at::empty_like(x);
    at::parallel_for(0, x.numel() / STEP, MIN_STEPS_PER_TASK, [&](int64_t begin, int64_t end) {
        const int64_t first = begin * STEP;
        compute_values(x.const_data_ptr<T>() + first,
                       dy.defined() ? dy.const_data_ptr<T>() + first : nullptr,
                       out.data_ptr<T>() + first, (end - begin) * STEP);
    });
    return out;
}

at::Tensor dispatch_on_type(const at::Tensor &x, const at::Tensor &dy)
{
    return x.scalar_type() == at::kBFloat16 ? compute_tensor<at::BFloat16>(x, dy)
                                            : compute_tensor<float>(x, dy);
}

struct fast_gelu : torch::autograd::Function<fast_gelu> {
    static at::Tensor forward(AutogradContext *context, const at::Tensor &x)
    {
        context->save_for_backward({x});
        return dispatch_on_type(x, {});
    }

    static variable_list backward(AutogradContext *context, const variable_list &output_gradients)
    {
        return {dispatch_on_type(context->get_saved_variables()[0],
                                 output_gradients[0].contiguous(at::MemoryFormat::ChannelsLast))};
    }
};

} // namespace

bool supports_fast_gelu(const at::Tensor &input)
{
    return input.is_cpu() && at::GradMode::is_enabled() && input.dim() == 4 &&
           input.is_contiguous(at::MemoryFormat::ChannelsLast) && input.numel() % STEP == 0;
}

at::Tensor apply_fast_gelu(const at::Tensor &input)
{
    return fast_gelu::apply(input);
}
