#include "concatenation.hpp"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include <cstring>

namespace
{

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t COPY_BYTES = 16;    // bytes, copied without a call
constexpr int64_t BLOCK_PIXELS = 128; // pixels, which stay in the cache from one part to the next

void copy_part(const at::Tensor &part, char *to, int64_t pitch, int64_t first, int64_t end)
{
    const int64_t bytes = part.size(1) * part.element_size();
    const char *from = static_cast<const char *>(part.const_data_ptr());
    for (int64_t pixel = first; pixel < end; pixel++)
        for (int64_t i = 0; i < bytes; i += COPY_BYTES)
            std::memcpy(to + pixel * pitch + i, from + pixel * bytes + i, COPY_BYTES);
}

struct concatenation : torch::autograd::Function<concatenation> {
    static at::Tensor forward(AutogradContext *context, at::TensorList parts)
    {
        std::vector<int64_t> channel_counts;
        int64_t channels = 0;
        for (const at::Tensor &part : parts)
            channels += channel_counts.emplace_back(part.size(1));
        context->saved_data["widths"] = channel_counts;
        const at::Tensor &first_part = parts[0];
        at::Tensor output =
            at::empty({first_part.size(0), channels, first_part.size(2), first_part.size(3)},
                      first_part.options(), at::MemoryFormat::ChannelsLast);
        at::parallel_for(0, output.numel() / channels, BLOCK_PIXELS,
                         [&](int64_t first, int64_t end) {
                             for (; first < end; first += BLOCK_PIXELS) {
                                 char *to = static_cast<char *>(output.data_ptr());
                                 for (const at::Tensor &part : parts) {
                                     copy_part(part, to, channels * first_part.element_size(),
                                               first, std::min(first + BLOCK_PIXELS, end));
                                     to += part.size(1) * part.element_size();
                                 }
                             }
                         });
        return output;
    }

    static variable_list backward(AutogradContext *context, const variable_list &output_gradients)
    {
        return output_gradients[0].split_with_sizes(context->saved_data["widths"].toIntVector(), 1);
    }
};

} // namespace

bool supports_channel_concat(at::TensorList parts, int dim)
{
    return dim == 1 && !parts.empty() && std::ranges::all_of(parts, [&](const at::Tensor &part) {
               return part.is_cpu() && part.dim() == 4 && part.dtype() == parts[0].dtype() &&
                      part.is_contiguous(at::MemoryFormat::ChannelsLast) &&
                      part.size(1) * part.element_size() % COPY_BYTES == 0 &&
                      part.size(0) == parts[0].size(0) &&
                      part.sizes().slice(2) == parts[0].sizes().slice(2);
           });
}

at::Tensor concatenate_channels(at::TensorList parts)
{
    return concatenation::apply(parts);
}
