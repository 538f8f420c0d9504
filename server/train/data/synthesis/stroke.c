#include "train/data/synthesis/stroke.h"

#include "simd.h"
#include "train/data/synthesis/noise.h"

/* `alpha[i]` is the opacity at (x_offset + i, y_offset) from the stroke's start. */
INLINED void compute_coverage(const struct stroke *stroke, float x_offset, float y_offset,
                              float *restrict alpha, int count)
{
    float x_length = stroke->x_length, y_length = stroke->y_length;
    float inverse_length = 1 / (x_length * x_length + y_length * y_length + 1e-6F);
    float edge = 1 + stroke->softness, outer = stroke->radius + edge / 2;
    /* A line thinner than a pixel is fainter instead. */
    float opacity = stroke->opacity * MIN(1, 2 * stroke->radius);
    bool is_square = stroke->is_square;
    for (int i = 0; i < count; i++) {
        float x = x_offset + (float)i;
        float along = clamp_unit((x * x_length + y_offset * y_length) * inverse_length);
        float dx = fabsf(x - along * x_length), dy = fabsf(y_offset - along * y_length);
        float distance = is_square ? MAX(dx, dy) : sqrtf(dx * dx + dy * dy);
        alpha[i] = opacity * smooth_step((outer - distance) / edge);
    }
}

/* `alpha` is scratch space for one row. */
VECTORIZED static void draw_stroke(const struct stroke *stroke, float *alpha, canvas *output)
{
    float reach = stroke->radius + stroke->softness / 2 + 1, size = (float)output->size;
    float y_min = CLAMP(stroke->y + MIN(stroke->y_length, 0) - reach, 0, size);
    float y_max = CLAMP(stroke->y + MAX(stroke->y_length, 0) + reach + 1, 0, size);
    int x_min = (int)CLAMP(stroke->x + MIN(stroke->x_length, 0) - reach, 0, size);
    int count = (int)CLAMP(stroke->x + MAX(stroke->x_length, 0) + reach + 1, 0, size) - x_min;
    float covering = stroke->is_additive ? 0 : 1, lighting = stroke->is_lighting ? 1 : 0;
    for (int y = (int)y_min; y < (int)y_max; y++) {
        compute_coverage(stroke, (float)x_min - stroke->x, (float)y - stroke->y, alpha, count);
        for (int c = 0; c < 3; c++) {
            float *restrict pixels = output->planes[c] + (gsize)y * output->size + x_min;
            float color = stroke->color.channels[c];
            for (int i = 0; i < count; i++)
                pixels[i] += alpha[i] * (color * interpolate_linear(1, pixels[i], lighting) -
                                         covering * pixels[i]);
        }
    }
}

void strokes_draw(const GArray *strokes, float minutes, GRand *random, canvas *output)
{
    g_autofree float *alpha = g_new0(float, output->size);
    const float *gust = noise_get_white(random); /* shared, so that a mast moves as a whole */
    for (guint i = 0; i < strokes->len; i++) {
        struct stroke stroke = g_array_index(strokes, struct stroke, i);
        if ((stroke.hidden_before < 0 && minutes < stroke.hidden_before) ||
            (stroke.hidden_after < 0 && minutes > stroke.hidden_after) ||
            random_chance(random, stroke.dropout))
            continue;
        const float *own = noise_get_white(random);
        stroke.x += stroke.x_velocity * minutes + stroke.sway * (gust[0] + 0.5F * own[0]);
        stroke.y += stroke.y_velocity * minutes + stroke.sway * 0.4F * (gust[1] + own[1]);
        float brightness = expf(stroke.flicker * (0.7F * gust[2] + 0.7F * own[2]));
        stroke.color = color_multiply(stroke.color, color_from_warmth(brightness, 0));
        draw_stroke(&stroke, alpha, output);
    }
}
