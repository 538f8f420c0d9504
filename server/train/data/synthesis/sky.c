#include "train/data/synthesis/sky.h"

#include "simd.h"
#include "train/data/synthesis/noise.h"

enum { LAYER_COUNT = 2, SHADE_OFFSET = 3 };

/* Velocities and rates are per minute; lengths are in pixels. */
struct cloud_layer {
    float opacity; /* 0 for none */
    struct noise_field shape, turbulence;
    float turbulence_weight, turbulence_velocity;
    float x_velocity, y_velocity;
    float perspective; /* the elevation at which features are twice as large as at the horizon */
    float cover, cover_rate, softness;
    float band_elevation, band_height; /* clouds thin out away from this band */
    struct color color;
    float shading;
};

struct sky {
    const struct view_geometry *geometry;
    int row_count; /* that have any sky */
    struct color zenith;
    float gradient_height, x_gradient;

    float photo_weight; /* 0 for none */
    struct photo_sampler photo;
    float photo_x_velocity, photo_y_velocity;

    struct cloud_layer layers[LAYER_COUNT];
};

static struct cloud_layer choose_layer(const struct view_geometry *geometry, GRand *random,
                                       bool is_near_horizon)
{
    struct cloud_layer layer = {.opacity = fminf(1, random_uniform(random, 0.15F, 1.4F))};
    float wavelength = random_log_uniform(random, 30, is_near_horizon ? 250 : 700);
    float aspect = random_log_uniform(random, 1.2F, 9);
    layer.shape = noise_field_new(random, wavelength, wavelength / aspect);
    layer.turbulence = noise_field_new(random, wavelength / 2.5F, wavelength / 2 / aspect);
    layer.turbulence_weight = random_uniform(random, 0.2F, 0.7F);
    layer.turbulence_velocity = wavelength * random_log_uniform(random, 0.002F, 0.04F);
    float speed = random_log_uniform(random, 0.2F, is_near_horizon ? 4 : 15);
    layer.x_velocity = random_normal(random, speed);
    layer.y_velocity = random_normal(random, speed / aspect / 1.5F);
    layer.perspective = random_log_uniform(random, 60, 600);
    layer.cover = random_uniform(random, -0.8F, is_near_horizon ? 1.6F : 2.3F);
    layer.cover_rate = random_normal(random, random_chance(random, 0.3F) ? 0.1F : 0.025F);
    layer.softness = random_log_uniform(random, 0.15F, 2);
    layer.band_elevation = is_near_horizon ? random_uniform(random, 4, 45) : 200;
    layer.band_height = is_near_horizon ? random_log_uniform(random, 5, 40) : 1000;
    float level = random_chance(random, 0.75F) ? random_uniform(random, 0.95F, 1.25F)
                                               : random_uniform(random, 0.5F, 0.95F);
    const float *air = geometry->airlight.channels;
    float warmth = (air[0] - air[2]) / (air[0] + air[2]) / 3 + random_normal(random, 0.025F);
    layer.color = color_from_warmth(level * air[1], warmth);
    layer.shading = random_uniform(random, 0.02F, 0.25F);
    return layer;
}

sky *sky_new(const struct view_geometry *geometry, const texture_library *textures, GRand *random)
{
    sky *self = g_new0(sky, 1);
    self->geometry = geometry;
    for (int x = 0; x < geometry->size; x++)
        self->row_count = MAX(self->row_count, geometry->skyline[x]);
    float blueness = random_chance(random, 0.7F) ? random_uniform(random, 0.3F, 1) : 0.1F;
    float darkening = random_uniform(random, 0.6F, 1.05F);
    self->zenith =
        color_multiply(geometry->airlight, (struct color){{darkening * (1 - 0.6F * blueness),
                                                           darkening * (1 - 0.4F * blueness),
                                                           darkening * (1 + 0.1F * blueness)}});
    self->gradient_height = random_log_uniform(random, 40, 300);
    self->x_gradient = random_normal(random, 0.0002F);

    bool is_high = geometry->horizon > (float)geometry->size;
    if (textures->sky->len && !geometry->is_night && random_chance(random, is_high ? 0.4F : 0.2F)) {
        self->photo_weight = random_uniform(random, 0.25F, 0.9F);
        float scale = random_log_uniform(random, 0.4F, 1.5F);
        self->photo = photo_sampler_new(textures->sky, random, scale, random_uniform(random, 1, 2));
        float speed = random_log_uniform(random, 0.3F, 10);
        self->photo_x_velocity = random_normal(random, speed);
        self->photo_y_velocity = random_normal(random, speed / 3);
    }
    if (!is_high && random_chance(random, 0.48F))
        self->layers[0] = choose_layer(geometry, random, true);
    if (random_chance(random, is_high ? 0.85F : 0.35F))
        self->layers[1] = choose_layer(geometry, random, false);
    return self;
}

static float get_elevation(const sky *self, int y)
{
    return MAX(self->geometry->horizon - (float)y, 0.0F);
}

VECTORIZED static void draw_gradient(const sky *self, canvas *output)
{
    int size = output->size;
    for (int y = 0; y < size; y++) {
        float height = 1 - expf(-get_elevation(self, y) / self->gradient_height);
        for (int c = 0; c < 3; c++) {
            float level = interpolate_linear(self->geometry->airlight.channels[c],
                                             self->zenith.channels[c], height);
            float *row = output->planes[c] + (gsize)y * size, x_gradient = self->x_gradient;
            for (int x = 0; x < size; x++)
                row[x] = level * (1 + x_gradient * (float)x);
        }
    }
}

static void draw_photo(const sky *self, float minutes, canvas *output)
{
    for (int y = 0; y < self->row_count; y++) {
        float weight = self->photo_weight * (1 - 0.8F * expf(-get_elevation(self, y) / 40));
        for (int x = 0; x < output->size; x++) {
            struct color color =
                photo_sample(&self->photo, (float)x + self->photo_x_velocity * minutes,
                             (float)y + self->photo_y_velocity * minutes);
            for (int c = 0; c < 3; c++) {
                float *pixel = &output->planes[c][y * output->size + x];
                /* Most of a photo's color is a sunset's, so green stands in for part of it. */
                float value = 0.15F + 0.4F * color.channels[c] + 0.6F * color.channels[1];
                *pixel = interpolate_linear(*pixel, value, weight);
            }
        }
    }
}

/* [row_count + SHADE_OFFSET,size]: above 0 inside a cloud. */
VECTORIZED static float *compute_density(const sky *self, const struct cloud_layer *layer,
                                         float minutes)
{
    int size = self->geometry->size, row_count = self->row_count + SHADE_OFFSET;
    float *density = g_new(float, (gsize)row_count *size);
    g_autofree float *turbulence = g_new(float, size);
    for (int y = 0; y < row_count; y++) {
        float elevation = get_elevation(self, y), scale = 1 + elevation / layer->perspective;
        float x = layer->x_velocity * minutes - 0.5F * (float)size / scale;
        float depth = layer->perspective * logf(scale) + layer->y_velocity * minutes +
                      MIN(self->geometry->horizon - (float)y, 0.0F);
        float *row = density + (gsize)y * size, churn = layer->turbulence_velocity * minutes;
        noise_fill_row(&layer->shape, x, 1 / scale, depth, row, size);
        noise_fill_row(&layer->turbulence, x + churn, 1 / scale, depth + churn / 3, turbulence,
                       size);
        float off_band = (elevation - layer->band_elevation) / layer->band_height;
        float cover = layer->cover + layer->cover_rate * minutes + off_band * off_band;
        for (int i = 0; i < size; i++)
            row[i] += layer->turbulence_weight * turbulence[i] - cover;
    }
    return density;
}

VECTORIZED static void draw_layer(const sky *self, const struct cloud_layer *layer, float minutes,
                                  canvas *output)
{
    g_autofree float *density = compute_density(self, layer, minutes);
    int size = output->size;
    float sharpness = 1 / layer->softness, shading = layer->shading;
    for (int y = 0; y < self->row_count; y++) {
        float opacity = layer->opacity * (1 - 0.6F * expf(-get_elevation(self, y) / 15));
        const float *row = density + (gsize)y * size, *below = row + (gsize)SHADE_OFFSET * size;
        for (int c = 0; c < 3; c++) {
            float *restrict pixels = output->planes[c] + (gsize)y * size;
            float color = layer->color.channels[c];
            for (int x = 0; x < size; x++) {
                /* Tops are sunlit; bases and thick parts are darker. */
                float light = CLAMP(below[x] - row[x], -1.0F, 0.5F) - 0.4F * MIN(row[x], 2.0F);
                pixels[x] = interpolate_linear(pixels[x], color * (1 + shading * light),
                                               opacity * smooth_step(row[x] * sharpness));
            }
        }
    }
}

void sky_draw(const sky *self, float minutes, canvas *output)
{
    draw_gradient(self, output);
    if (self->photo_weight > 0)
        draw_photo(self, minutes, output);
    for (int i = 0; i < LAYER_COUNT && self->row_count; i++)
        if (self->layers[i].opacity > 0)
            draw_layer(self, &self->layers[i], minutes, output);
}
