#include "depthwise.hpp"

#include "storage.hpp"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

namespace
{

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t ACCUMULATOR_COUNT = 4; // independent sums, which hide the latency of an add

// The input is copied into a zero-padded buffer, whose rows are wide enough for the unrolled loop
// to read past the last output column.
struct geometry {
    int64_t height, width, out_height, out_width;
    window taps;

    [[nodiscard]] int64_t out_pitch() const
    {
        return (out_width + ACCUMULATOR_COUNT - 1) / ACCUMULATOR_COUNT * ACCUMULATOR_COUNT;
    }

    [[nodiscard]] int64_t pitch() const
    {
        return width + 2 * int64_t{taps.padding} + ACCUMULATOR_COUNT * taps.stride;
    }

    [[nodiscard]] int64_t padded_pixel_count() const
    {
        return (height + 2 * int64_t{taps.padding}) * pitch();
    }
};

// One image and one vector of channels, in the padded buffers. w, dw: [K,K]. Adds to dx and dw.
VECTORIZED void accumulate_gradients(geometry g, const f32x8 *x, const f32x8 *dy, const f32x8 *w,
                                     f32x8 *dx, f32x8 *dw)
{
    const int64_t kernel = g.taps.kernel, stride = g.taps.stride, columns = g.out_pitch();
    for (int64_t oy = 0; oy < g.out_height; oy++, dy += columns) {
        for (int64_t tap = 0, ky = 0; ky < kernel; ky++) {
            for (int64_t kx = 0; kx < kernel; kx++, tap++) {
                int64_t at =
                    (oy * stride + ky * g.taps.dilation) * g.pitch() + kx * g.taps.dilation;
                const f32x8 weight = w[tap];
                f32x8 sums[ACCUMULATOR_COUNT] = {};
                for (int64_t ox = 0; ox < columns; ox += ACCUMULATOR_COUNT) {
                    for (int64_t i = 0; i < ACCUMULATOR_COUNT; i++, at += stride) {
                        const f32x8 gradient = dy[ox + i];
                        sums[i] += gradient * x[at];
                        dx[at] += gradient * weight;
                    }
                }
                dw[tap] += sums[0] + sums[1] + (sums[2] + sums[3]);
            }
        }
    }
}

// Distances, in values, to the next pixel and the next row.
struct pitches {
    int64_t pixel, row;
};

// Copies `count` channels of each pixel between two layouts, converting their type.
template <typename From, typename To>
VECTORIZED void copy_channels(const From *from, pitches in, To *to, pitches out, int64_t height,
                              int64_t width, int64_t count)
{
    for (int64_t y = 0; y < height; y++, from += in.row, to += out.row) {
        for (int64_t x = 0; x < width && count == LANES; x++)
            store(to + x * out.pixel, load(from + x * in.pixel));
        for (int64_t c = 0; c < count && count < LANES; c++)
            for (int64_t x = 0; x < width; x++)
                to[x * out.pixel + c] = from[x * in.pixel + c];
    }
}

// Returns the gradients of the input and of the filters.
template <typename T>
variable_list compute_gradients(const at::Tensor &x, const at::Tensor &weights,
                                const at::Tensor &dy, window taps)
{
    const geometry g = {x.size(2), x.size(3), dy.size(2), dy.size(3), taps};
    const int64_t channels = x.size(1), groups = (channels + LANES - 1) / LANES;
    const int64_t pixels = g.height * g.width, out_pixels = g.out_height * g.out_width;
    const int64_t area = weights.size(2) * weights.size(3);

    // [groups, K*K, LANES]. Each image has its own dw, so sums do not depend on the threads.
    const at::Tensor w = at::constant_pad_nd(weights.to(at::kFloat).reshape({channels, area}),
                                             {0, 0, 0, groups * LANES - channels})
                             .view({groups, LANES, area})
                             .transpose(1, 2)
                             .contiguous();
    const at::Tensor dw = at::zeros({x.size(0), groups, area, LANES}, at::kFloat);
    const at::Tensor dx = at::empty_like(x);

    at::parallel_for(0, x.size(0) * groups, 1, [&](int64_t begin, int64_t end) {
        const at::Tensor scratch = at::zeros(
            {2 * g.padded_pixel_count() + g.out_height * g.out_pitch(), LANES}, at::kFloat);
        float *x_group = scratch.data_ptr<float>(),
              *dx_group = x_group + g.padded_pixel_count() * LANES;
        float *dy_group = dx_group + g.padded_pixel_count() * LANES;
        const int64_t interior_offset = taps.padding * (g.pitch() + 1) * LANES;
        const pitches tensor_pitches = {channels, g.width * channels},
                      padded_pitches = {LANES, g.pitch() * LANES};
        for (int64_t task = begin; task < end; task++) {
            const int64_t image = task / groups, group = task % groups;
            const int64_t count = std::min<int64_t>(LANES, channels - group * LANES);
            const int64_t in = image * pixels * channels + group * LANES;
            const int64_t out = image * out_pixels * channels + group * LANES;
            copy_channels(x.const_data_ptr<T>() + in, tensor_pitches, x_group + interior_offset,
                          padded_pitches, g.height, g.width, count);
            copy_channels(dy.const_data_ptr<T>() + out, {channels, g.out_width * channels},
                          dy_group, {LANES, g.out_pitch() * LANES}, g.out_height, g.out_width,
                          count);
            std::fill_n(dx_group, g.padded_pixel_count() * LANES, 0.0F);
            accumulate_gradients(g, reinterpret_cast<f32x8 *>(x_group),
                                 reinterpret_cast<f32x8 *>(dy_group),
                                 reinterpret_cast<f32x8 *>(w.data_ptr<float>()) + group * area,
                                 reinterpret_cast<f32x8 *>(dx_group),
                                 reinterpret_cast<f32x8 *>(dw.data_ptr<float>()) + task * area);
            copy_channels(dx_group + interior_offset, padded_pitches, dx.data_ptr<T>() + in,
                          tensor_pitches, g.height, g.width, count);
        }
    });
    const at::Tensor by_channel = dw.sum(0).transpose(1, 2).reshape({groups * LANES, area});
    return {dx, by_channel.narrow(0, 0, channels).reshape(weights.sizes()).to(weights.dtype())};
}

struct depthwise : torch::autograd::Function<depthwise> {
    static at::Tensor forward(AutogradContext *context, const at::Tensor &x,
                              const at::Tensor &weights, int64_t stride, int64_t padding,
                              int64_t dilation)
    {
        context->save_for_backward({x, weights});
        context->saved_data["window"] = std::vector<int64_t>{stride, padding, dilation};
        return at::conv2d(x, weights, {}, stride, padding, dilation, x.size(1));
    }

    static variable_list backward(AutogradContext *context, const variable_list &output_gradients)
    {
        const variable_list saved = context->get_saved_variables();
        const at::Tensor x = saved[0].contiguous(at::MemoryFormat::ChannelsLast);
        const at::Tensor dy = output_gradients[0].contiguous(at::MemoryFormat::ChannelsLast);
        const std::vector<int64_t> sizes = context->saved_data["window"].toIntVector();
        const window taps = {static_cast<int>(saved[1].size(2)), static_cast<int>(sizes[0]),
                             static_cast<int>(sizes[1]), static_cast<int>(sizes[2])};
        variable_list result = x.scalar_type() == at::kBFloat16
                                   ? compute_gradients<at::BFloat16>(x, saved[1], dy, taps)
                                   : compute_gradients<float>(x, saved[1], dy, taps);
        result.resize(5); // the window's sizes have no gradient
        return result;
    }
};

} // namespace

bool supports_depthwise(const at::Tensor &input, const at::Tensor &weights, int groups)
{
    return groups > 1 && groups == input.size(1) && groups == weights.size(0) && input.is_cpu() &&
           at::GradMode::is_enabled();
}

at::Tensor depthwise_conv(const at::Tensor &input, const at::Tensor &weights, window window)
{
    return depthwise::apply(input, weights, window.stride, window.padding, window.dilation);
}
