#include "nn/torch/composite.h"

struct moments t_moments(scope *s, tensor *x)
{
    double pixels = (double)(t_size(x, 2) * t_size(x, 3));
    tensor *mean = t_global_avg_pool(s, x);
    tensor *variance = t_global_avg_pool(s, t_pow(s, t_sub(s, x, mean), 2));
    tensor *unbiased = t_mul_scalar(s, variance, pixels / MAX(pixels - 1, 1));
    return (struct moments){mean, t_pow(s, t_add_scalar(s, unbiased, 1e-5), 0.5)};
}

tensor *t_adain(scope *s, tensor *contents_then_styles)
{
    tensor *both = t_to_float(s, contents_then_styles);
    int64_t count = t_size(both, 0) / 2;
    tensor *content = t_narrow(s, both, 0, 0, count);
    struct moments content_moments = t_moments(s, content),
                   style_moments = t_moments(s, t_narrow(s, both, 0, count, count));
    tensor *gain = t_div(s, style_moments.deviation, content_moments.deviation);
    return t_add(s, t_mul(s, t_sub(s, content, content_moments.mean), gain), style_moments.mean);
}

tensor *t_criss_cross(scope *s, tensor *query, tensor *key, tensor *value)
{
    /* As [N,H,W,C] a matrix product runs along each row; transposed, along each column. */
    tensor *q = t_channels_last(s, t_to_float(s, query)),
           *k = t_channels_last(s, t_to_float(s, key));
    tensor *v = t_channels_last(s, t_to_float(s, value));
    int64_t height = t_size(v, 1), width = t_size(v, 2);

    /* A pixel is in both its row and its column; the mask counts it only once. */
    g_autofree float *diagonal_mask = g_new0(float, height *height);
    for (int64_t y = 0; y < height; y++)
        diagonal_mask[y * height + y] = -1e9F;
    tensor *column_affinities =
        t_matmul(s, t_transpose(s, q, 1, 2), t_permute(s, k, SHAPE(0, 2, 3, 1)));
    tensor *affinities[] = {
        t_matmul(s, q, t_transpose(s, k, 2, 3)), /* [N,H,W,W] */
        t_transpose(
            s, t_add(s, column_affinities, t_from_floats(s, diagonal_mask, SHAPE(height, height))),
            1, 2), /* [N,H,W,H] */
    };
    tensor *attention = t_exp(s, t_log_softmax(s, t_cat(s, affinities, 2, 3), 3));

    tensor *from_row = t_matmul(s, t_narrow(s, attention, 3, 0, width), v);
    tensor *from_column = t_matmul(
        s, t_transpose(s, t_narrow(s, attention, 3, width, height), 1, 2), t_transpose(s, v, 1, 2));
    return t_permute(s, t_add(s, from_row, t_transpose(s, from_column, 1, 2)), SHAPE(0, 3, 1, 2));
}
