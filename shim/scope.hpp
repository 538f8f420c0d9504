// What the shim's sources share: the two opaque types, and the guard around every entry.
#pragma once

#include "shim.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include <array>
#include <deque>

struct tensor {
    at::Tensor value;
};

struct scope {
    scope_options options;
    std::deque<tensor> tensors; // a deque, so that handles never move
    std::array<char, 512> error{};

    [[nodiscard]] at::Device device() const;
    tensor *adopt(at::Tensor value);
    void set_error(const char *operation, const char *message) noexcept;
};

inline at::Tensor &unwrap(tensor *x)
{
    TORCH_CHECK(x && x->value.defined(), "an input is NULL or was released");
    return x->value;
}

inline std::vector<at::Tensor> unwrap_all(tensor *const *tensors, int count)
{
    std::vector<at::Tensor> values(count);
    std::transform(tensors, tensors + count, values.begin(), unwrap);
    return values;
}

// Runs `body` in the scope's gradient mode, unless the scope has failed. Returns false on error.
template <typename Body> bool guard(scope *s, const char *operation, Body body) noexcept
{
    if (scope_error(s))
        return false;
    try {
        const c10::AutoGradMode mode(s->options.gradients);
        body();
        return true;
    } catch (const c10::Error &error) {
        s->set_error(operation, error.what_without_backtrace());
    } catch (const std::bad_alloc &) {
        s->set_error(operation, "out of memory");
    } catch (const std::exception &error) {
        s->set_error(operation, error.what());
    } catch (...) {
        s->set_error(operation, "unknown exception");
    }
    return false;
}

template <typename Body> tensor *guard_tensor(scope *s, const char *operation, Body body) noexcept
{
    tensor *result = nullptr;
    guard(s, operation, [&] { result = s->adopt(body()); });
    return result;
}

#define RESULT(...) guard_tensor(s, __func__, [&] { return __VA_ARGS__; })
