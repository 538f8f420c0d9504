/* Renders a plume: first into a layer of its own, then through turbulence onto the canvas. */
#include "train/data/synthesis/plume.h"

#include "simd.h"
#include "vision/box.h"

/* Both planes are [size,size], and zero outside `bounds`. */
struct smoke_layer {
    int size;
    float *depth; /* optical depth */
    float *shade; /* of the nearest puffs: -1 in shadow, 1 in sunlight */
    struct box bounds;
};

struct ellipse {
    float x, y, x_radius, y_radius;
};

/* The part of `box` in the layer, in whole pixels, which also joins the layer's bounds. */
static struct box include_box(struct smoke_layer *layer, struct box box)
{
    float size = (float)layer->size;
    box = (struct box){floorf(CLAMP(box.x_min, 0, size)), floorf(CLAMP(box.y_min, 0, size)),
                       ceilf(CLAMP(box.x_max, 0, size)), ceilf(CLAMP(box.y_max, 0, size))};
    if (box_area(box) > 0)
        layer->bounds = box_union(layer->bounds, box);
    return box;
}

VECTORIZED static void add_puff(struct smoke_layer *layer, struct ellipse at, float depth,
                                float hardness, float shade)
{
    struct box box = include_box(layer, (struct box){at.x - at.x_radius, at.y - at.y_radius,
                                                     at.x + at.x_radius, at.y + at.y_radius});
    float x_scale = 1 / at.x_radius;
    for (int y = (int)box.y_min; y < (int)box.y_max; y++) {
        float dy = ((float)y - at.y) / at.y_radius;
        float *restrict depths = layer->depth + (gsize)y * layer->size;
        float *restrict shades = layer->shade + (gsize)y * layer->size;
        for (int x = (int)box.x_min, x_max = (int)box.x_max; x < x_max; x++) {
            float dx = ((float)x - at.x) * x_scale, inside = MAX(1 - dx * dx - dy * dy, 0.0F);
            float profile = interpolate_linear(inside * inside, MIN(2 * inside, 1.0F), hardness);
            depths[x] += depth * profile;
            float lit = shade - dy + 0.5F * dx;
            shades[x] += profile * (0.2F + 0.6F * hardness) * (lit - shades[x]);
        }
    }
}

static void add_puffs(const struct plume *self, float minutes, struct smoke_layer *layer)
{
    for (int i = 0; i < PUFF_COUNT; i++) {
        const struct puff *puff = &self->puffs[i];
        /* A cloud has no source, so its puffs only fade in. */
        bool is_cloud = self->x_velocity != 0;
        float progress = 1 - (float)i / PUFF_COUNT + (is_cloud ? 0 : minutes / self->age);
        if (progress <= 0)
            break;
        float radius = self->length * (self->source_radius + self->spread * powf(progress, 0.8F));
        float x = self->drift * powf(progress, self->drift_exponent) + puff->x_wander * progress +
                  puff->source_offset;
        float y = -self->rise * powf(progress, self->rise_exponent) + puff->y_wander * progress;
        struct ellipse at = {
            .x = self->x + self->x_velocity * minutes + self->length * x + radius * puff->x_scatter,
            .y = self->y + self->length * y + radius * puff->y_scatter * self->flatness,
            .x_radius = MAX(radius * puff->size, 1.3F),
            .y_radius = MAX(radius * puff->size * self->flatness, 1.1F),
        };
        float overlap_count = MAX(1, 0.6F * at.x_radius / self->length * PUFF_COUNT);
        float depth = puff->density * expf(-self->dilution * progress) / overlap_count;
        if (is_cloud)
            depth *= clamp_unit(1 + minutes / self->age);
        add_puff(layer, at, depth * (1 + self->dilution / 2), self->edge_hardness, puff->shade);
    }
}

/* `plane` is [size,size]; zero outside it. */
INLINED float sample_plane(const float *plane, int size, float x, float y)
{
    x = CLAMP(x, 0.0F, (float)size - 1.001F);
    y = CLAMP(y, 0.0F, (float)size - 1.001F);
    int index = (int)y * size + (int)x;
    float right = x - (float)(int)x;
    return interpolate_linear(
        interpolate_linear(plane[index], plane[index + 1], right),
        interpolate_linear(plane[index + size], plane[index + size + 1], right), y - (float)(int)y);
}

/* The texture grows about its source, and leans with the wind. */
static void add_texture(const struct plume *self, float minutes, struct smoke_layer *layer)
{
    float length = self->length * powf(1 + minutes / self->age, 0.7F);
    float height = length * MAX(self->rise, 0.25F), width = length * (0.4F + 1.5F * self->spread);
    float lean = 0.6F * self->drift * length, source = self->x + self->x_velocity * minutes;
    float left = source - self->texture->source_x * width;
    struct box box = include_box(layer, (struct box){left + MIN(lean, 0), self->y - height,
                                                     left + width + MAX(lean, 0), self->y});
    for (int y = (int)box.y_min; y < (int)box.y_max; y++)
        for (int x = (int)box.x_min; x < (int)box.x_max; x++) {
            float up = (self->y - (float)y) / height,
                  across = ((float)x - left - lean * up) / width;
            float fade = clamp_unit(12 * MIN(MIN(across, 1 - across), MIN(up + 0.03F, 1 - up)));
            float u = across * SMOKE_TEXTURE_SIZE, v = (1 - up) * SMOKE_TEXTURE_SIZE;
            int i = y * layer->size + x;
            layer->depth[i] = fade * sample_plane(self->texture->opacity, SMOKE_TEXTURE_SIZE, u, v);
            layer->shade[i] =
                6 * (sample_plane(self->texture->shade, SMOKE_TEXTURE_SIZE, u, v) - 1);
        }
}

/* Scratch rows, each of the canvas's size. */
struct row_buffers {
    float *turbulence[3], *depth, *light;
};

VECTORIZED static void composite_row(const struct plume *self, const struct smoke_layer *layer,
                                     float minutes, int y, struct row_buffers rows, canvas *output)
{
    int size = layer->size, first = (int)layer->bounds.x_min;
    int count = (int)layer->bounds.x_max - first;
    /* The eddies are carried along with the smoke. */
    float travel = self->length * minutes / self->age;
    for (int i = 0; i < 3; i++)
        noise_fill_row(&self->turbulence[i], (float)first - travel * self->drift, 1,
                       (float)y + travel * self->rise, rows.turbulence[i], count);
    const float *distance = self->geometry->distance + (gsize)y * size + first;
    float warp = self->warp * self->length;
    for (int i = 0; i < count; i++) {
        float x = (float)(first + i), from_source = fabsf(x - self->x) + fabsf((float)y - self->y);
        float reach = warp * MIN(1.0F, 0.3F + 3 * from_source / self->length);
        float u = x + reach * rows.turbulence[0][i];
        float v = (float)y + reach * self->flatness * rows.turbulence[1][i];
        float ragged = MAX(1 + self->raggedness * rows.turbulence[2][i], 0.0F);
        float unhidden = smooth_step((distance[i] / self->distance - 0.72F) * 5);
        rows.depth[i] = self->optical_depth * sample_plane(layer->depth, size, u, v) * ragged *
                        ragged * unhidden;
        float shade = sample_plane(layer->shade, size, u, v) + 0.3F * rows.turbulence[0][i];
        rows.light[i] = 1 + self->shading * shade;
    }
    for (int i = 0; i < count && self->glow > 0; i++)
        rows.light[i] *= expf(-hypotf((float)(first + i) - self->x, (float)y - self->y) /
                              (self->glow * self->length));
    for (int c = 0; c < 3; c++) {
        float *restrict pixels = output->planes[c] + (gsize)y * size + first;
        float extinction = self->extinction.channels[c], color = self->color.channels[c];
        for (int i = 0; i < count; i++) {
            float depth = rows.depth[i] * extinction;
            float passed = 1 / (1 + depth * (1 + 0.6F * depth)); /* close to exp(-depth) */
            pixels[i] = interpolate_linear(color * rows.light[i], pixels[i], passed);
        }
    }
}

void plume_draw(const struct plume *self, float minutes, canvas *output)
{
    if (minutes <= -self->age)
        return;
    gsize size = (gsize)output->size;
    g_autofree float *planes = g_new0(float, (2 * size + 5) * size);
    struct smoke_layer layer = {
        output->size, planes, planes + size * size, {INFINITY, INFINITY, -INFINITY, -INFINITY}};
    if (self->texture)
        add_texture(self, minutes, &layer);
    else
        add_puffs(self, minutes, &layer);
    if (isinf(layer.bounds.x_min))
        return;

    float margin = 3 * self->warp * self->length;
    include_box(&layer, (struct box){layer.bounds.x_min - margin, layer.bounds.y_min - margin,
                                     layer.bounds.x_max + margin, layer.bounds.y_max + margin});
    float *scratch = planes + 2 * size * size;
    struct row_buffers rows = {
        {scratch, scratch + size, scratch + 2 * size}, scratch + 3 * size, scratch + 4 * size};
    for (int y = (int)layer.bounds.y_min; y < (int)layer.bounds.y_max; y++)
        composite_row(self, &layer, minutes, y, rows, output);
}
