// CUDA graph capture and replay. A small network's kernels take less time to run than to launch.
#include "scope.hpp"

#include <torch/csrc/autograd/autograd.h>

#ifdef HAVE_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#endif

#include <memory>
#include <mutex>

namespace
{
#ifdef HAVE_CUDA
using captured_kernels = at::cuda::CUDAGraph;

template <typename Body>
void capture_into(captured_kernels &graph, at::cuda::MempoolId_t pool, Body body)
{
    graph.capture_begin(pool, cudaStreamCaptureModeThreadLocal);
    try {
        body();
    } catch (...) {
        graph.capture_end();
        throw;
    }
    graph.capture_end();
}

// All graphs share one stream's memory pool, which exists only while a graph references it.
template <typename Body> void capture(captured_kernels &graph, at::Device device, Body body)
{
    static const auto stream = c10::cuda::getStreamFromPool(false, device.index());
    const c10::cuda::CUDAStreamGuard on_stream(stream);
    static captured_kernels *const pool_owner = [&] {
        auto *first = new captured_kernels;
        capture_into(*first, {}, [&] { at::ones(1, device); });
        return first;
    }();
    c10::cuda::CUDACachingAllocator::emptyCache(); // the pool cannot reuse cached blocks
    capture_into(graph, pool_owner->pool(), body);
}
#else
struct captured_kernels {
    void replay()
    {
    }
};

template <typename Body> void capture(captured_kernels &, at::Device, Body)
{
    TORCH_CHECK(false, "CUDA graph capture requires a CUDA build of LibTorch");
}
#endif

std::mutex capture_mutex; // graphs register with the process's random generator
} // namespace

struct cuda_graph {
    struct result {
        at::Tensor value, gradient; // static buffers; either may be undefined
        at::Tensor leaf;            // the value, as returned by the latest replay
    };

    captured_kernels forward, backward;
    std::vector<at::Tensor> inputs; // static buffers
    std::vector<result> results;
    std::vector<std::pair<at::Tensor, at::Tensor>> gradients; // each with its parameter
};

cuda_graph *cuda_graph_capture(scope *s, tensor_function function,
                               tensor *const *example_inputs) noexcept
{
    const std::scoped_lock lock(capture_mutex);
    std::unique_ptr<cuda_graph> graph;
    const bool captured = guard(s, __func__, [&] {
        graph = std::make_unique<cuda_graph>();
        for (int i = 0; i < function.input_count; i++)
            graph->inputs.push_back(at::empty_like(unwrap(example_inputs[i])));
        graph->results.resize(function.output_count);
        const std::unique_ptr<scope, decltype(&scope_close)> inner(scope_open(s->options),
                                                                   scope_close);
        TORCH_CHECK(inner, "out of memory");
        std::vector<tensor *> inputs(function.input_count), outputs(function.output_count);
        for (int i = 0; i < function.input_count; i++)
            inputs[i] = inner->adopt(graph->inputs[i]);
        capture(graph->forward, s->device(), [&] {
            function.run(inner.get(), function.context, inputs.data(), outputs.data());
            TORCH_CHECK(!scope_error(inner.get()), scope_error(inner.get()));
        });

        std::vector<at::Tensor> roots, output_gradients;
        for (size_t i = 0; i < outputs.size(); i++) {
            if (outputs[i])
                graph->results[i].value = unwrap(outputs[i]).detach();
            if (outputs[i] && unwrap(outputs[i]).requires_grad()) {
                roots.push_back(unwrap(outputs[i]));
                output_gradients.push_back(graph->results[i].gradient =
                                               at::empty_like(graph->results[i].value));
            }
        }
        if (!roots.empty())
            capture(graph->backward, s->device(),
                    [&] { torch::autograd::backward(roots, output_gradients); });
        for (int i = 0; i < function.parameter_count; i++) {
            const at::Tensor &parameter = unwrap(function.parameters[i]);
            if (parameter.grad().defined())
                graph->gradients.emplace_back(parameter,
                                              std::exchange(parameter.mutable_grad(), {}));
        }
    });
    return captured ? graph.release() : nullptr;
}

void cuda_graph_replay(scope *s, cuda_graph *graph, tensor *const *inputs,
                       tensor **outputs) noexcept
{
    guard(s, __func__, [&] {
        for (const at::Tensor &buffer : graph->inputs)
            buffer.copy_(unwrap(*inputs++));
        graph->forward.replay();
        for (auto &[value, gradient, leaf] : graph->results) {
            if (value.defined())
                leaf = value.detach().set_requires_grad(gradient.defined());
            *outputs++ = value.defined() ? s->adopt(leaf) : nullptr;
        }
    });
}

void cuda_graph_replay_backward(scope *s, cuda_graph *graph) noexcept
{
    guard(s, __func__, [&] {
        for (auto &[value, gradient, leaf] : graph->results)
            if (gradient.defined())
                leaf.grad().defined() ? gradient.copy_(leaf.grad()) : gradient.zero_();
        graph->backward.replay();
        for (auto &[parameter, gradient] : graph->gradients)
            parameter.mutable_grad() = gradient;
    });
}

void cuda_graph_free(cuda_graph *graph) noexcept
{
    const std::scoped_lock lock(capture_mutex);
    delete graph;
}
