// The process, scopes, and data in and out.
#include "scope.hpp"

#include <ATen/Parallel.h>
#include <torch/version.h>

#include <atomic>
#include <cmath>
#include <cstdio>

static_assert(TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 211, "needs LibTorch 2.11");

namespace
{
std::atomic<int64_t> live_tensors;

// The copy from pinned memory is asynchronous, so the host can keep launching kernels.
at::Tensor copy_to_device(const scope *s, const at::Tensor &values)
{
    return s->options.on_gpu ? values.pin_memory().to(s->device(), /*non_blocking=*/true)
                             : values.clone();
}
} // namespace

at::Device scope::device() const
{
    return options.on_gpu ? at::Device(at::kCUDA, static_cast<at::DeviceIndex>(options.gpu))
                          : at::Device(at::kCPU);
}

tensor *scope::adopt(at::Tensor value)
{
    tensors.push_back({std::move(value)});
    live_tensors++;
    return &tensors.back();
}

void scope::set_error(const char *operation, const char *message) noexcept
{
    std::snprintf(error.data(), error.size(), "%s: %s", operation, message);
}

int shim_gpu_count() noexcept
{
    try {
        return at::hasCUDA() ? static_cast<int>(at::getNumGPUs()) : 0;
    } catch (...) {
        return 0;
    }
}

bool shim_cpu_has_bfloat16() noexcept
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512bf16");
#else
    return false;
#endif
}

bool shim_gpu_has_bfloat16(int gpu) noexcept
{
    try {
        const c10::DeviceGuard current(at::Device(at::kCUDA, static_cast<at::DeviceIndex>(gpu)));
        return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
    } catch (...) {
        return false;
    }
}

void shim_set_thread_count(int count) noexcept
{
    scope unused{};
    guard(&unused, __func__, [&] {
        // Otherwise the thread's first operation would reset it to the process's latest count.
        at::internal::lazy_init_num_threads();
        at::set_num_threads(count);
    });
}

int64_t shim_count_live_tensors() noexcept
{
    return live_tensors;
}

scope *scope_open(scope_options options) noexcept
{
    try {
        return new scope{options, {}};
    } catch (...) {
        return nullptr;
    }
}

void scope_close(scope *s) noexcept
{
    if (s)
        live_tensors -= static_cast<int64_t>(s->tensors.size());
    delete s;
}

const char *scope_error(const scope *s) noexcept
{
    if (!s)
        return "out of memory";
    return s->error[0] ? s->error.data() : nullptr;
}

void scope_seed(scope *s, uint64_t seed) noexcept
{
    guard(s, __func__, [&] { at::manual_seed(seed); });
}

tensor *t_from_floats(scope *s, const float *data, shape shape) noexcept
{
    return RESULT(copy_to_device(
        s, at::from_blob(const_cast<float *>(data), at::IntArrayRef(shape.sizes, shape.rank))));
}

tensor *t_from_indices(scope *s, const int64_t *data, int64_t count) noexcept
{
    return RESULT(copy_to_device(s, at::from_blob(const_cast<int64_t *>(data), count, at::kLong)));
}

tensor *t_parameter(scope *s, tensor *values, bool trainable) noexcept
{
    return guard_tensor(s, __func__, [&] {
        const auto format = unwrap(values).dim() == 4 ? at::MemoryFormat::ChannelsLast
                                                      : at::MemoryFormat::Contiguous;
        return unwrap(values).detach().clone(format).set_requires_grad(trainable);
    });
}

tensor *t_zeros_like(scope *s, tensor *x) noexcept
{
    return RESULT(at::zeros_like(unwrap(x)));
}

bool t_read(scope *s, tensor *x, float *out, int64_t count) noexcept
{
    return guard(s, __func__, [&] {
        TORCH_CHECK(unwrap(x).numel() == count, "expected ", count, " values in ",
                    unwrap(x).sizes());
        at::from_blob(out, unwrap(x).sizes()).copy_(unwrap(x).detach());
    });
}

float t_item(scope *s, tensor *x) noexcept
{
    float value = NAN;
    t_read(s, x, &value, 1);
    return value;
}

int64_t t_size(const tensor *x, int dim) noexcept
{
    return x && x->value.defined() && dim >= 0 && dim < x->value.dim() ? x->value.sizes()[dim] : 0;
}

void t_release(tensor *x) noexcept
{
    if (x)
        x->value.reset();
}
