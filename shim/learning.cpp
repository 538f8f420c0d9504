// Gradients, and the in-place updates that optimizers are made of.
#include "scope.hpp"

#include <torch/csrc/autograd/autograd.h>

tensor *t_detach(scope *s, tensor *x) noexcept
{
    return RESULT(unwrap(x).detach());
}

tensor *t_rectify_gradient(scope *s, tensor *x) noexcept
{
    return guard_tensor(s, __func__, [&] {
        at::Tensor alias = unwrap(x).alias();
        alias.register_hook([](const at::Tensor &gradient) { return gradient.relu(); });
        return alias;
    });
}

tensor *t_gradient(scope *s, tensor *y, tensor *x) noexcept
{
    return RESULT(torch::autograd::grad({unwrap(y)}, {unwrap(x)}, {}, /*retain_graph=*/true)[0]);
}

void t_backward(scope *s, tensor *loss) noexcept
{
    guard(s, __func__, [&] { unwrap(loss).backward(); });
}

tensor *t_take_gradient(scope *s, tensor *parameter) noexcept
{
    tensor *gradient = nullptr;
    guard(s, __func__, [&] {
        at::Tensor &stored = unwrap(parameter).mutable_grad();
        if (stored.defined())
            gradient = s->adopt(std::exchange(stored, {}));
    });
    return gradient;
}

tensor *t_clip_grad_norm(scope *s, tensor *const *tensors, int count, double max_norm) noexcept
{
    return guard_tensor(s, __func__, [&] {
        const c10::NoGradGuard no_grad;
        const std::vector<at::Tensor> values = unwrap_all(tensors, count);
        at::Tensor norm = at::stack(at::_foreach_norm(values)).norm();
        at::_foreach_mul_(values, (max_norm / norm).clamp_max(1));
        return norm;
    });
}

void t_fused_adamw(scope *s, tensor *const *parameters, tensor *const *gradients,
                   tensor *const *means, tensor *const *variances, int count,
                   adam_step step) noexcept
{
    guard(s, __func__, [&] {
        const c10::NoGradGuard no_grad;
        const std::vector<at::Tensor> steps(
            count, at::full({}, step.step, at::dtype(at::kFloat).device(s->device())));
        at::_fused_adamw_(unwrap_all(parameters, count), unwrap_all(gradients, count),
                          unwrap_all(means, count), unwrap_all(variances, count), {}, steps,
                          step.learning_rate, step.beta1, step.beta2, step.weight_decay,
                          step.epsilon, /*amsgrad=*/false,
                          /*maximize=*/false);
    });
}

void t_fused_sgd(scope *s, tensor *const *parameters, tensor *const *gradients,
                 tensor *const *velocities, int count, sgd_step step) noexcept
{
    guard(s, __func__, [&] {
        const c10::NoGradGuard no_grad;
        at::_fused_sgd_(unwrap_all(parameters, count), unwrap_all(gradients, count),
                        unwrap_all(velocities, count), step.weight_decay, step.momentum,
                        step.learning_rate,
                        /*dampening=*/0, /*nesterov=*/true, /*maximize=*/false,
                        /*is_first_step=*/false);
    });
}

void t_foreach_lerp(scope *s, tensor *const *tensors, tensor *const *targets, int count,
                    double weight) noexcept
{
    guard(s, __func__, [&] {
        const c10::NoGradGuard no_grad;
        at::_foreach_lerp_(unwrap_all(tensors, count), unwrap_all(targets, count), weight);
    });
}
