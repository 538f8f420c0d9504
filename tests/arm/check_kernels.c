/* The compiled engine's SIMD kernels against scalar code. It links only the C library. */
#include "nn/compiled/kernels.h"

#include <math.h>
#include <stdio.h>

enum { HEIGHT = 9, WIDTH = 13, CHANNELS = 13, COUNT = HEIGHT * WIDTH * CHANNELS };
enum { KERNEL = 3, PADDED_CHANNELS = 2 * LANES };

static float input[COUNT + LANES], output[COUNT + LANES], expected[COUNT];
static const struct row_range all_rows = {0, HEIGHT};

static struct view create_view(void *values, struct quant_params quant)
{
    return (struct view){values, HEIGHT, WIDTH, CHANNELS, CHANNELS, quant};
}

static struct view create_float_view(float *values)
{
    return create_view(values, (struct quant_params){0});
}

static bool check_output(const char *name, float tolerance)
{
    int mismatch_count = 0;
    for (int i = 0; i < COUNT; i++)
        mismatch_count += !(fabsf(output[i] - expected[i]) <= tolerance);
    printf("%s: %d of %d values differ\n", name, mismatch_count, COUNT);
    return mismatch_count == 0;
}

static float activate(float x, enum activation activation)
{
    switch (activation) {
    case ACT_RELU: return fmaxf(x, 0);
    case ACT_SILU: return x / (1 + expf(-x));
    case ACT_SIGMOID: return 1 / (1 + expf(-x));
    case ACT_GELU: return x * (1 + erff(x / sqrtf(2))) / 2;
    default: return x;
    }
}

static bool check_activation(const char *name, enum activation activation)
{
    for (int i = 0; i < COUNT; i++)
        expected[i] = activate(input[i], activation);
    kernel_map(create_float_view(output), create_float_view(input),
               (struct epilogue){.activation = activation}, all_rows);
    return check_output(name, 5e-5F);
}

static bool check_approximate_gelu(void)
{
    for (int i = 0; i < COUNT; i++)
        expected[i] = activate(input[i], ACT_GELU);
    kernel_map(create_float_view(output), create_float_view(input),
               (struct epilogue){.activation = ACT_GELU, .is_quantized = true}, all_rows);
    return check_output("approximate gelu", 2e-4F);
}

/* The scale is too fine for the largest inputs, so both ends saturate. */
static bool check_quantization(void)
{
    enum { ZERO_POINT = 100 };
    static guint8 bytes[COUNT + LANES];
    float scale[PADDED_CHANNELS + LANES], inverse[PADDED_CHANNELS + LANES];
    for (gsize c = 0; c < G_N_ELEMENTS(scale); c++) {
        scale[c] = 1.0F / 64;
        inverse[c] = 64;
    }
    for (int i = 0; i < COUNT; i++)
        expected[i] = fminf(fmaxf(rintf(input[i] * 64), -ZERO_POINT), 255 - ZERO_POINT) / 64;
    struct view quantized = create_view(bytes, (struct quant_params){scale, inverse, ZERO_POINT});
    kernel_map(quantized, create_float_view(input), (struct epilogue){0}, all_rows);
    kernel_map(create_float_view(output), quantized, (struct epilogue){0}, all_rows);
    return check_output("quantization", 0);
}

/* The input under tap `tap` of the window at output index `i`, or `padding`. */
static float read_tap(int i, int tap, float padding)
{
    int y = i / CHANNELS / WIDTH + tap / KERNEL - 1, x = i / CHANNELS % WIDTH + tap % KERNEL - 1;
    bool is_inside = y >= 0 && y < HEIGHT && x >= 0 && x < WIDTH;
    return is_inside ? input[(y * WIDTH + x) * CHANNELS + i % CHANNELS] : padding;
}

static bool check_max_pool(void)
{
    for (int i = 0; i < COUNT; i++) {
        expected[i] = -INFINITY;
        for (int tap = 0; tap < KERNEL * KERNEL; tap++)
            expected[i] = fmaxf(expected[i], read_tap(i, tap, -INFINITY));
    }
    kernel_max_pool(create_float_view(output), create_float_view(input),
                    (struct window){KERNEL, 1, 1, 1}, all_rows);
    return check_output("max pool", 0);
}

static bool check_depthwise(void)
{
    const float *conv_weights = input; /* any values will do */
    for (int i = 0; i < COUNT; i++) {
        int c = i % CHANNELS;
        expected[i] = 0;
        for (int tap = 0; tap < KERNEL * KERNEL; tap++)
            expected[i] += read_tap(i, tap, 0) *
                           conv_weights[(c / LANES * KERNEL * KERNEL + tap) * LANES + c % LANES];
    }
    kernel_depthwise(create_float_view(output), create_float_view(input),
                     (struct window){KERNEL, 1, 1, 1}, conv_weights, (struct epilogue){0},
                     all_rows);
    return check_output("depthwise convolution", 1e-4F);
}

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        input[i] = (float)(i * 7919 % 1001 - 500) / 125;
    bool has_passed = check_activation("relu", ACT_RELU);
    has_passed &= check_activation("silu", ACT_SILU);
    has_passed &= check_activation("sigmoid", ACT_SIGMOID);
    has_passed &= check_activation("gelu", ACT_GELU);
    has_passed &= check_approximate_gelu();
    has_passed &= check_quantization();
    has_passed &= check_max_pool();
    has_passed &= check_depthwise();
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
