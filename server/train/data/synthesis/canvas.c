#include "train/data/synthesis/canvas.h"

canvas *canvas_new(int size)
{
    gsize area = (gsize)size * size;
    float *values = g_new(float, 3 * area);
    canvas *self = g_new(canvas, 1);
    *self = (canvas){size, {values, values + area, values + 2 * area}};
    return self;
}

canvas *canvas_copy(const canvas *source)
{
    canvas *self = canvas_new(source->size);
    memcpy(self->planes[0], source->planes[0], sizeof(float) * 3 * source->size * source->size);
    return self;
}

canvas *canvas_from_image(const image *source)
{
    canvas *self = canvas_new(source->width);
    for (gsize i = 0; i < (gsize)self->size * self->size; i++)
        for (int c = 0; c < 3; c++)
            self->planes[c][i] = (float)source->pixels[3 * i + c] / 255;
    return self;
}

void canvas_free(canvas *self)
{
    g_free(self->planes[0]);
    g_free(self);
}

struct color color_from_warmth(float level, float warmth)
{
    return (struct color){
        {level * (1 + warmth), level * (1 + 0.1F * warmth), level * (1 - warmth)}};
}

struct color color_multiply(struct color a, struct color b)
{
    for (int c = 0; c < 3; c++)
        a.channels[c] *= b.channels[c];
    return a;
}

struct color color_perturb(struct color color, GRand *random, float deviation)
{
    for (int c = 0; c < 3; c++)
        color.channels[c] *= expf(random_normal(random, deviation));
    return color;
}
