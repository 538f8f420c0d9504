#include "nn/torch/tensors.h"

static int gpu_index = -1;

bool device_select(const char *name, GError **error)
{
    guint64 index = 0;
    if (g_str_equal(name, "cpu") || (g_str_equal(name, "auto") && shim_gpu_count() == 0))
        return true;
    if (!g_str_equal(name, "auto") &&
        !(g_str_has_prefix(name, "cuda:") &&
          g_ascii_string_to_unsigned(name + strlen("cuda:"), 10, 0, G_MAXINT, &index, NULL)))
        return fail(error, ERROR_INVALID_ARGUMENT, "--device must be auto, cpu or cuda:N, not '%s'",
                    name);
    if ((int)index >= shim_gpu_count())
        return fail(error, ERROR_INVALID_ARGUMENT, "there is no %s: this build sees %d GPUs", name,
                    shim_gpu_count());
    gpu_index = (int)index;
    return true;
}

bool device_is_gpu(void)
{
    return gpu_index >= 0;
}

bool device_prefers_bfloat16(void)
{
    return device_is_gpu() ? shim_gpu_has_bfloat16(gpu_index) : shim_cpu_has_bfloat16();
}

scope *device_open_scope(struct scope_options options)
{
    options.on_gpu = device_is_gpu();
    options.gpu = gpu_index;
    return scope_open(options);
}

bool scope_check(const scope *s, GError **error)
{
    const char *message = scope_error(s);
    if (message &&
        g_regex_match_simple("out of memory|allocate memory|enough memory", message, 0, 0))
        return fail(error, ERROR_UNAVAILABLE,
                    "out of memory; in training, lower 'batch_size' or 'size' (%s)", message);
    return !message || fail(error, ERROR_INTERNAL, "%s", message);
}

tensor *t_from_channels_last(scope *s, const float *values, struct shape shape)
{
    return t_permute(s, t_from_floats(s, values, shape), SHAPE(0, 3, 1, 2));
}

tensor *t_images(scope *s, const float *pixels, int count, int height, int width)
{
    return t_from_channels_last(s, pixels, SHAPE(count, height, width, 3));
}

tensor *t_channels_last(scope *s, tensor *x)
{
    return t_permute(s, x, SHAPE(0, 2, 3, 1));
}

gsize shape_numel(struct shape shape)
{
    gsize count = 1;
    for (int i = 0; i < shape.rank; i++)
        count *= (gsize)shape.sizes[i];
    return count;
}

bool shape_equal(struct shape a, struct shape b)
{
    return a.rank == b.rank && memcmp(a.sizes, b.sizes, (gsize)a.rank * sizeof *a.sizes) == 0;
}

char *shape_describe(struct shape shape)
{
    GString *text = g_string_new("[");
    for (int i = 0; i < shape.rank; i++)
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT, i ? "," : "", shape.sizes[i]);
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}
