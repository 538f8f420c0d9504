#include "nn/compiled/quantization.h"

#include "nn/activation_stats.h"

#include <math.h>

/*
 * Without VNNI, pairs of products are summed in 16 bits, and 2 * 255 * 64 is the most that fits.
 * Every CPU gets these same weights, so that a model scores the same wherever it was validated.
 */
enum { MAX_WEIGHT = 64, MAX_BYTE = 255 };

static float get_required_scale(float low, float high, int zero_point)
{
    return MAX(high / (float)(MAX_BYTE - zero_point), -low / MAX((float)zero_point, 0.01F));
}

/* oneDNN takes one zero point for all channels. This one minimizes the total rounding noise. */
static int choose_zero_point(const float *low, const float *high, int channels)
{
    int best = 0;
    float min_noise = INFINITY;
    for (int zero_point = 0; zero_point < MAX_BYTE; zero_point += 2) {
        float noise = 0;
        for (int c = 0; c < channels; c++)
            noise += powf(get_required_scale(low[c], high[c], zero_point), 2);
        best = noise < min_noise ? zero_point : best;
        min_noise = MIN(noise, min_noise);
    }
    return best;
}

/*
 * A per-channel scale leaves no headroom for images unlike the calibration set, and a per-tensor
 * scale loses the low-amplitude channels, so each channel's scale is interpolated geometrically
 * toward the largest. A map narrower than a vector has one scale, so it can be quantized as a flat
 * array.
 */
static struct quant_params compute_quant_params(struct compiled_graph *compiled,
                                                const struct weight *stored)
{
    int channels = (int)stored->shape.sizes[1];
    g_autofree float *stats = weight_to_floats(stored);
    const float *low = stats + STATS_MIN * channels, *high = stats + STATS_MAX * channels;
    int zero_point = choose_zero_point(low, high, channels);
    float max_scale = 1e-10F, per_channel_exponent = channels < LANES ? 0 : 0.85F;
    for (int c = 0; c < channels; c++)
        max_scale = MAX(max_scale, get_required_scale(low[c], high[c], zero_point));

    float *scale = compiled_graph_allocate(compiled, (channels + LANES) * sizeof *scale);
    float *inverse = compiled_graph_allocate(compiled, (channels + LANES) * sizeof *inverse);
    for (int c = 0; c < channels + LANES; c++) {
        float channel_scale =
            c < channels ? get_required_scale(low[c], high[c], zero_point) : max_scale;
        scale[c] = max_scale * powf(MAX(channel_scale / max_scale, 0.01F), per_channel_exponent);
        inverse[c] = 1 / scale[c];
    }
    return (struct quant_params){scale, inverse, zero_point};
}

/* The data type that a value's consumers require. */
struct required_dtype {
    struct quant_params bytes; /* those of its last int8 consumer */
    bool needs_float;
};

static void request_quantized(struct required_dtype *requirement, struct quant_params bytes)
{
    if (!requirement->bytes.scale)
        requirement->bytes = bytes;
}

/* Our own kernels read either type; concat and upsample propagate theirs to their inputs. */
static void propagate_requirements(struct compiled_graph *compiled, const struct fused_op *op,
                                   const struct weight *stats, struct required_dtype *requirements)
{
    enum operation operation = op->node->operation;
    if (stats && !requirements[op->inputs[0]->index].bytes.scale)
        request_quantized(&requirements[op->inputs[0]->index],
                          compute_quant_params(compiled, stats));
    if (op_is_dense_conv(op) && !stats)
        requirements[op->inputs[0]->index].needs_float = true;
    if (op->residual)
        requirements[op->residual->index].needs_float = true;
    if (operation != OP_CONCAT && operation != OP_UPSAMPLE)
        return;
    for (int i = 0, channel = 0; i < op->node->input_count; i++) {
        request_quantized(&requirements[op->inputs[i]->index],
                          quant_offset_channels(op->quant, channel));
        channel += op->inputs[i]->node->channels;
    }
}

static struct fused_op *create_quantize_op(struct compiled_graph *compiled, struct fused_op *source,
                                           struct quant_params quant)
{
    struct node *node = compiled_graph_allocate(compiled, sizeof *node);
    node->operation = OP_ACTIVATION;
    node->input_count = 1;
    node->channels = source->node->channels;
    struct fused_op op = {.node = node, .inputs = {source}, .quant = quant};
    return g_memdup2(&op, sizeof op);
}

void assign_quant_params(struct compiled_graph *compiled)
{
    GPtrArray *ops = compiled->ops;
    g_autofree struct required_dtype *requirements = g_new0(struct required_dtype, ops->len);
    g_autofree bool *is_int8 = g_new0(bool, ops->len);
    for (guint i = ops->len; i-- > 1;) {
        struct fused_op *op = ops->pdata[i];
        const struct weight *stats = activation_stats_find(compiled->values, op->node);
        is_int8[i] = stats != NULL;
        bool is_input = op->node->operation == OP_INPUT;
        /* Where oneDNN's kernels apply, these activations are ops of their own, which can. */
        bool has_smooth_activation = op->activation && op->activation != ACT_RELU;
        bool can_write_bytes =
            op_is_dense_conv(op) ? (stats && !op->residual) || has_smooth_activation : !is_input;
        if (can_write_bytes && !requirements[i].needs_float && !op->is_output)
            op->quant = requirements[i].bytes;
        propagate_requirements(compiled, op, stats, requirements);
    }

    g_autofree struct fused_op **conversions = g_new0(struct fused_op *, ops->len);
    for (guint i = 0; i < ops->len; i++) {
        struct fused_op *op = ops->pdata[i], *source = op->inputs[0];
        if (!is_int8[op->index] || source->quant.scale)
            continue;
        if (!conversions[source->index]) {
            conversions[source->index] =
                create_quantize_op(compiled, source, requirements[source->index].bytes);
            g_ptr_array_insert(ops, (int)i++, conversions[source->index]);
        }
        op->inputs[0] = conversions[source->index];
    }
    for (guint i = 0; i < ops->len; i++)
        ((struct fused_op *)ops->pdata[i])->index = (int)i;
}

/*
 * Rounds taps whose inputs are correlated, such as neighboring pixels. The output's error then
 * depends mostly on the sum of the taps' errors, so those nearest to halfway are rounded the other
 * way until that sum is within half a step (Guo et al., "SQuant", 2022).
 */
static void round_taps(gint8 *rounded, const float *taps, gsize count, float step)
{
    float error_sum = 0; /* in steps */
    for (gsize i = 0; i < count; i++) {
        rounded[i] = (gint8)(taps[i] / step + ROUNDING_BIAS - ROUNDING_BIAS);
        error_sum += taps[i] / step - (float)rounded[i];
    }
    for (gsize flip_count = 0; flip_count < count / 2 && fabsf(error_sum) > 0.5F; flip_count++) {
        float direction = copysignf(1, error_sum), largest_error = -INFINITY;
        gsize chosen = 0;
        for (gsize i = 0; i < count; i++) {
            float tap_error = direction * (taps[i] / step - (float)rounded[i]);
            chosen = tap_error > largest_error ? i : chosen;
            largest_error = MAX(tap_error, largest_error);
        }
        rounded[chosen] = (gint8)(rounded[chosen] + (int)direction);
        error_sum -= direction;
    }
}

struct int8_weights quantize_weights(const struct compiled_graph *compiled,
                                     const struct fused_op *op)
{
    const int64_t *size = op->node->weight->shape.sizes;
    gsize outputs = (gsize)size[0], area = (gsize)(size[2] * size[3]), length = size[1] * area;
    struct int8_weights result = {g_new0(gint8, outputs * length), g_new(float, outputs),
                                  g_new(float, outputs)};
    g_autofree float *conv_weights = compiled_graph_fold_weights(compiled, op);
    g_autofree float *stats = weight_to_floats(activation_stats_find(compiled->values, op->node));
    struct quant_params input = op->inputs[0]->quant;
    /* A map that is narrower than a vector is an input, whose channels are correlated too. */
    gsize correlated_count = size[1] < LANES ? length : area;
    for (gsize o = 0; o < outputs; o++) {
        float *row = conv_weights + o * length, largest = 1e-20F, shift = op->shift[o];
        for (gsize c = 0, i = 0; i < length; c++) {
            for (gsize tap = 0; tap < area; tap++, i++) {
                row[i] *= input.scale[c];
                largest = MAX(largest, fabsf(row[i]));
            }
        }
        float scale = largest / MAX_WEIGHT;
        gint8 *rounded = result.conv_weights + o * length;
        for (gsize i = 0; i < length; i += correlated_count)
            round_taps(rounded + i, row + i, correlated_count, scale);
        /* Bias correction: the shift cancels the weights' rounding error on the mean input. */
        for (gsize c = 0, i = 0; i < length; c++) {
            float mean = stats[STATS_MEAN * size[1] + c] * input.inverse[c];
            for (gsize tap = 0; tap < area; tap++, i++)
                shift += (row[i] - (float)rounded[i] * scale) * mean;
        }
        result.scale[o] = scale;
        result.shift[o] = shift;
    }
    return result;
}
