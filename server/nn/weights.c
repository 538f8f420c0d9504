#include "nn/weights.h"

#include "simd.h"

#include <math.h>

static void weight_free(void *pointer)
{
    struct weight *weight = pointer;
    g_free(weight->name);
    g_bytes_unref(weight->data);
    g_free(weight);
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return strcmp(a, b);
}

weights *weights_new(void)
{
    weights *set = g_atomic_rc_box_new(weights);
    set->by_name = g_tree_new_full(compare_names, NULL, NULL, weight_free);
    set->metadata = json_object();
    return set;
}

weights *weights_ref(weights *set)
{
    return g_atomic_rc_box_acquire(set);
}

static void weights_clear(void *pointer)
{
    weights *set = pointer;
    g_tree_unref(set->by_name);
    json_decref(set->metadata);
}

void weights_unref(weights *set)
{
    g_atomic_rc_box_release_full(set, weights_clear);
}

const struct weight *weights_find(const weights *set, const char *name)
{
    return g_tree_lookup(set->by_name, name);
}

const struct weight *weights_require(const weights *set, const char *name, struct shape shape,
                                     GError **error)
{
    const struct weight *weight = weights_find(set, name);
    if (!weight)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "tensor '%s' is missing", name);
    if (weight->dtype == DTYPE_OTHER)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "tensor '%s' must be F32, F16 or BF16",
                         name);
    if (!shape_equal(weight->shape, shape)) {
        g_autofree char *actual = shape_describe(weight->shape), *expected = shape_describe(shape);
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "tensor '%s' has shape %s, but %s is needed", name, actual, expected);
    }
    return weight;
}

void weights_link(weights *set, const char *name, const struct weight *weight)
{
    struct weight *copy = g_new(struct weight, 1);
    *copy =
        (struct weight){g_strdup(name), weight->shape, weight->dtype, g_bytes_ref(weight->data)};
    g_tree_replace(set->by_name, copy->name, copy);
}

void weights_put(weights *set, const char *name, struct shape shape, float *values)
{
    g_autoptr(GBytes) data = g_bytes_new_take(values, shape_numel(shape) * sizeof *values);
    weights_link(set, name, &(struct weight){.shape = shape, .dtype = DTYPE_F32, .data = data});
}

VECTORIZED static void fp32_to_fp16(const float *values, _Float16 *halves, gsize count)
{
    for (gsize i = 0; i < count; i++)
        halves[i] = (_Float16)values[i];
}

void weights_link_fp16(weights *set, const char *name, const struct weight *weight)
{
    gsize count = shape_numel(weight->shape);
    g_autofree float *values = weight_to_floats(weight);
    _Float16 *halves = g_new(_Float16, count);
    fp32_to_fp16(values, halves, count);
    g_autoptr(GBytes) data = g_bytes_new_take(halves, count * sizeof *halves);
    weights_link(set, name,
                 &(struct weight){.shape = weight->shape, .dtype = DTYPE_F16, .data = data});
}

/* A file's data need not be aligned, hence the memcpy. */
VECTORIZED static void convert_to_fp32(enum dtype dtype, const char *data, float *values,
                                       gsize count)
{
    for (gsize i = 0; i < count && dtype == DTYPE_F16; i++) {
        _Float16 half;
        memcpy(&half, data + i * sizeof half, sizeof half);
        values[i] = half;
    }
    for (gsize i = 0; i < count && dtype == DTYPE_BF16; i++) {
        guint16 upper[2] = {0};
        memcpy(&upper[1], data + i * sizeof *upper, sizeof *upper);
        memcpy(&values[i], upper, sizeof upper);
    }
}

float *weight_to_floats(const struct weight *weight)
{
    gsize count = shape_numel(weight->shape);
    const char *data = g_bytes_get_data(weight->data, NULL);
    if (weight->dtype == DTYPE_F32)
        return g_memdup2(data, count * sizeof(float));
    float *values = g_new0(float, count);
    convert_to_fp32(weight->dtype, data, values, count);
    return values;
}

bool weight_is_finite(const struct weight *weight)
{
    g_autofree float *values = weight_to_floats(weight);
    bool finite = true;
    for (gsize i = 0, count = shape_numel(weight->shape); i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}
