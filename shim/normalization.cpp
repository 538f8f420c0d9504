#include "normalization.hpp"

#include "storage.hpp"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include <numeric>

namespace
{

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t STEP = int64_t{UNROLL} * LANES;

// A channels-last tensor as rows of a multiple of both C and STEP values, so that narrow tensors
// fill every lane. Each chunk of rows has its own partial sums, so the result does not depend on
// the thread count.
struct row_layout {
    int64_t channels, width, rows, chunks;

    explicit row_layout(const at::Tensor &x)
        : channels(x.size(1)), width(std::lcm(channels, STEP)), rows(x.numel() / width),
          chunks((rows + 255) / 256)
    {
    }

    [[nodiscard]] double pixels() const
    {
        return static_cast<double>(rows * width) / static_cast<double>(channels);
    }

    // Calls body(first value, end value, sums [2,width]). Returns the sums by channel, [2,C].
    template <typename Body> [[nodiscard]] std::vector<double> reduce_by_channel(Body body) const
    {
        std::vector<float> parts(chunks * 2 * width);
        at::parallel_for(0, chunks, 1, [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; i++)
                body(rows * i / chunks * width, rows * (i + 1) / chunks * width,
                     parts.data() + i * 2 * width);
        });
        std::vector<double> sums(2 * channels);
        for (int64_t row = 0; row < 2 * chunks; row++)
            for (int64_t first = row * width; first < (row + 1) * width; first += channels)
                for (int64_t c = 0; c < channels; c++)
                    sums[row % 2 * channels + c] += parts[first + c];
        return sums;
    }

    template <typename Body> void for_each_range(Body body) const
    {
        at::parallel_for(0, rows, 16,
                         [&](int64_t begin, int64_t end) { body(begin * width, end * width); });
    }
};

// The rows of a [COEFFICIENTS,width] array. Before its activation, y = (x - MEAN) * GAIN + BIAS.
// In the backward pass, dx = dy * GAIN + (x - MEAN) * SLOPE + OFFSET.
enum { MEAN, GAIN, BIAS, INVERSE_DEVIATION, SLOPE, OFFSET, COEFFICIENTS };

struct coefficients {
    float *values;
    int64_t width;

    [[nodiscard]] float &at(int row, int64_t column) const
    {
        return values[row * width + column];
    }
};

INLINED f32x8 load_coefficient(coefficients k, int row, int64_t column)
{
    return load(k.values + row * k.width + column);
}

// Sums x - MEAN and its square. MEAN starts as one sample, to avoid catastrophic cancellation.
template <typename T>
VECTORIZED void add_moments(const T *x, int64_t at, int64_t end, coefficients k, float *sums)
{
    for (; at < end; at += k.width) {
        for (int64_t c = 0; c < k.width; c += LANES) {
            const f32x8 centered = load(x + at + c) - load_coefficient(k, MEAN, c);
            store(sums + c, load(sums + c) + centered);
            store(sums + k.width + c, load(sums + k.width + c) + centered * centered);
        }
    }
}

template <typename T>
INLINED void normalize(f32x8 *centered, f32x8 *z, const T *x, coefficients k, int64_t c)
{
    FOR_UNROLLED (i) {
        const int64_t column = c + int64_t{i} * LANES;
        centered[i] = load(x + column) - load_coefficient(k, MEAN, column);
        z[i] = centered[i] * load_coefficient(k, GAIN, column) + load_coefficient(k, BIAS, column);
    }
}

template <typename T>
VECTORIZED void normalize_rows(const T *x, T *y, int64_t at, int64_t end, coefficients k,
                               activation kind)
{
    for (; at < end; at += k.width) {
        for (int64_t c = 0; c < k.width; c += STEP) {
            f32x8 centered[UNROLL], z[UNROLL], gate[UNROLL];
            normalize(centered, z, x + at, k, c);
            if (kind == ACT_SILU) {
                f32x8_sigmoid_unrolled(gate, z);
                FOR_UNROLLED (i)
                    z[i] *= gate[i];
            } else if (kind == ACT_RELU) {
                FOR_UNROLLED (i)
                    z[i] = f32x8_max(z[i], f32x8_splat(0));
            }
            FOR_UNROLLED (i)
                store(y + at + c + int64_t{i} * LANES, z[i]);
        }
    }
}

// A gradient that may be a channel slice of a wider tensor, as a concatenation's inputs get.
template <typename T> struct strided_gradient {
    const T *values;
    int64_t row_pitch;
    std::vector<int64_t> offsets; // of each vector in a row
    at::Tensor storage;

    strided_gradient(const at::Tensor &gradient, const row_layout &t) : storage(gradient)
    {
        const int64_t pitch = gradient.stride(3), line = pitch * gradient.size(3);
        if (t.channels % LANES || gradient.stride(1) != 1 || gradient.stride(2) != line ||
            gradient.stride(0) != line * gradient.size(2))
            storage = gradient.contiguous(at::MemoryFormat::ChannelsLast);
        const int64_t step =
            storage.is_contiguous(at::MemoryFormat::ChannelsLast) ? t.channels : pitch;
        values = storage.const_data_ptr<T>();
        row_pitch = t.width / t.channels * step;
        for (int64_t column = 0; column < t.width; column += LANES)
            offsets.push_back(column / t.channels * step + column % t.channels);
    }
};

// Backpropagates dy through the activation into dz, and sums dz and dz * (x - MEAN).
template <typename T>
VECTORIZED void add_gradients(const T *x, const strided_gradient<T> &dy, T *dz, int64_t at,
                              int64_t end, coefficients k, activation kind, float *sums)
{
    const int64_t *offsets = dy.offsets.data();
    for (const T *row = dy.values + at / k.width * dy.row_pitch; at < end;
         at += k.width, row += dy.row_pitch) {
        for (int64_t c = 0; c < k.width; c += STEP) {
            f32x8 centered[UNROLL], z[UNROLL], gate[UNROLL] = {};
            normalize(centered, z, x + at, k, c);
            if (kind == ACT_SILU)
                f32x8_sigmoid_unrolled(gate, z);
            FOR_UNROLLED (i) {
                const int64_t column = c + int64_t{i} * LANES;
                f32x8 gradient = load(row + offsets[column / LANES]);
                if (kind == ACT_SILU)
                    gradient *= gate[i] * (1 + z[i] * (1 - gate[i]));
                else if (kind == ACT_RELU)
                    gradient = f32x8_select(z[i] > 0, gradient, f32x8_splat(0));
                store(dz + at + column, gradient);
                store(sums + column, load(sums + column) + gradient);
                store(sums + k.width + column,
                      load(sums + k.width + column) + gradient * centered[i]);
            }
        }
    }
}

template <typename T>
VECTORIZED void finish_gradient(const T *x, T *dx, int64_t at, int64_t end, coefficients k)
{
    for (; at < end; at += k.width)
        for (int64_t c = 0; c < k.width; c += LANES)
            store(dx + at + c, load(dx + at + c) * load_coefficient(k, GAIN, c) +
                                   (load(x + at + c) - load_coefficient(k, MEAN, c)) *
                                       load_coefficient(k, SLOPE, c) +
                                   load_coefficient(k, OFFSET, c));
}

template <typename T>
void run_forward(const at::Tensor &input, at::Tensor &output, coefficients k,
                 const batch_norm &norm)
{
    const row_layout t(input);
    const T *x = input.const_data_ptr<T>();
    for (int64_t i = 0; i < t.width; i++)
        k.at(MEAN, i) = static_cast<float>(x[t.rows / 2 * t.width + i % t.channels]);
    const std::vector<double> sums =
        t.reduce_by_channel([&](int64_t at, int64_t end, float *partial_sums) {
            add_moments(x, at, end, k, partial_sums);
        });

    float *mean = unwrap(norm.mean).data_ptr<float>(),
          *variance = unwrap(norm.variance).data_ptr<float>();
    const float *weight = unwrap(norm.weight).const_data_ptr<float>();
    const float *bias = unwrap(norm.bias).const_data_ptr<float>();
    for (int64_t i = 0; i < t.width; i++) {
        const int64_t c = i % t.channels;
        const double offset = sums[c] / t.pixels();
        const double spread = std::max(sums[t.channels + c] / t.pixels() - offset * offset, 0.0);
        k.at(MEAN, i) += offset;
        k.at(INVERSE_DEVIATION, i) = 1 / std::sqrt(spread + norm.epsilon);
        k.at(GAIN, i) = weight[c] * k.at(INVERSE_DEVIATION, i);
        k.at(BIAS, i) = bias[c];
        if (i == c) {
            mean[c] += norm.momentum * (k.at(MEAN, c) - mean[c]);
            variance[c] += norm.momentum * (spread * t.pixels() / (t.pixels() - 1) - variance[c]);
        }
    }
    T *y = output.data_ptr<T>();
    t.for_each_range(
        [&](int64_t at, int64_t end) { normalize_rows(x, y, at, end, k, norm.activation); });
}

// Returns the gradients of the input, the weight and the bias.
template <typename T>
variable_list run_backward(const at::Tensor &input, const at::Tensor &output_gradients,
                           coefficients k, activation kind)
{
    const row_layout t(input);
    variable_list result = {at::empty_like(input), at::empty({t.channels}),
                            at::empty({t.channels})};
    const T *x = input.const_data_ptr<T>();
    const strided_gradient<T> dy(output_gradients, t);
    T *dx = result[0].data_ptr<T>();
    const std::vector<double> sums =
        t.reduce_by_channel([&](int64_t at, int64_t end, float *partial_sums) {
            add_gradients(x, dy, dx, at, end, k, kind, partial_sums);
        });
    float *weight_gradient = result[1].data_ptr<float>(),
          *bias_gradient = result[2].data_ptr<float>();
    for (int64_t i = 0; i < t.width; i++) {
        const int64_t c = i % t.channels;
        bias_gradient[c] = sums[c];
        weight_gradient[c] = sums[t.channels + c] * k.at(INVERSE_DEVIATION, i);
        k.at(OFFSET, i) = -k.at(GAIN, i) * bias_gradient[c] / t.pixels();
        k.at(SLOPE, i) =
            -k.at(GAIN, i) * weight_gradient[c] * k.at(INVERSE_DEVIATION, i) / t.pixels();
    }
    t.for_each_range([&](int64_t at, int64_t end) { finish_gradient(x, dx, at, end, k); });
    return result;
}

struct normalization : torch::autograd::Function<normalization> {
    // The weight and bias are `norm`'s, given again so that autograd sees them.
    static at::Tensor forward(AutogradContext *context, const at::Tensor &x, const at::Tensor &,
                              const at::Tensor &, const batch_norm *norm)
    {
        const at::Tensor values = at::empty({COEFFICIENTS, row_layout(x).width});
        at::Tensor y = at::empty_like(x);
        (x.scalar_type() == at::kBFloat16
             ? run_forward<at::BFloat16>
             : run_forward<float>)(x, y, {values.data_ptr<float>(), values.size(1)}, *norm);
        context->save_for_backward({x, values});
        context->saved_data["activation"] = int64_t{norm->activation};
        return y;
    }

    static variable_list backward(AutogradContext *context, const variable_list &output_gradients)
    {
        const variable_list saved = context->get_saved_variables();
        variable_list result =
            (saved[0].scalar_type() == at::kBFloat16
                 ? run_backward<at::BFloat16>
                 : run_backward<float>)(saved[0], output_gradients[0],
                                        {saved[1].data_ptr<float>(), saved[1].size(1)},
                                        static_cast<activation>(
                                            context->saved_data["activation"].toInt()));
        result.resize(4); // `norm` has no gradient
        return result;
    }
};

} // namespace

bool supports_fused_batch_norm(const at::Tensor &input, const batch_norm &norm)
{
    return norm.training && norm.activation <= ACT_SILU && input.is_cpu() && input.dim() == 4 &&
           input.is_contiguous(at::MemoryFormat::ChannelsLast) &&
           input.numel() % row_layout(input).width == 0 &&
           input.size(1) == unwrap(norm.weight).numel();
}

at::Tensor normalize_and_activate(const at::Tensor &input, const batch_norm &norm)
{
    return normalization::apply(input, unwrap(norm.weight), unwrap(norm.bias), &norm);
}
