#include "train/data/synthesis/terrain.h"

#include "simd.h"
#include "train/data/synthesis/relief.h"

enum { BAND_COUNT = 3 };

/* Velocities and rates are per minute. */
struct cloud_shadows {
    float darkness; /* 0 for none */
    struct noise_field shape, detail;
    float cover, cover_rate, sharpness, air_shading;
    float x_velocity, z_velocity;
};

/* Uneven haze, and fog banks; in image coordinates, as both are seen edge-on. */
struct fog {
    float opacity;
    struct noise_field shape;
    float cover, cover_rate, x_velocity, min_distance;
    struct color color;
};

struct terrain {
    const struct view_geometry *geometry;
    float center_column;
    int first_row; /* that has any ground */

    /* Each [size,size] */
    canvas *albedo;
    float *transmission;
    float *slope, *slope_rate; /* toward the sun */

    /* Trees and buildings near the camera cast sharp shadows, which creep across the ground. */
    struct noise_field cast_shadows;
    float cast_depth, cast_velocity, cast_cover, cast_sharpness;

    float shadow_depth, shadow_slope; /* ground that faces away by more than this is in shade */
    float haze_rate, haze_light_rate, haze_period;
    struct cloud_shadows clouds;
    struct fog fog;
};

/* The ground up to some distance is textured with one photo. */
struct texture_band {
    float max_distance;
    struct photo_sampler photo;
    struct color gain;
    float saturation, contrast;
};

static struct texture_band choose_band(const texture_library *textures, GRand *random, int index)
{
    static const float DISTANCES[BAND_COUNT][2] = {{150, 1500}, {2000, 12000}, {1e7F, 2e7F}};
    struct texture_band band;
    band.max_distance = random_log_uniform(random, DISTANCES[index][0], DISTANCES[index][1]);
    float scale = random_log_uniform(random, 0.5F, 1.2F) * (1 + 0.25F * (float)index);
    float squash = random_uniform(random, 1, 1.2F + 0.6F * (float)index);
    band.photo = photo_sampler_new(textures->land, random, scale, squash);
    float level = random_log_uniform(random, 0.35F, 1.4F);
    band.gain = color_from_warmth(level, random_uniform(random, -0.05F, 0.25F));
    band.saturation = random_uniform(random, 0.1F, index ? 0.6F : 1);
    band.contrast = random_uniform(random, index ? 0.15F : 0.6F, index > 1 ? 0.7F : 1);
    return band;
}

static void paint_ground(terrain *self, const struct relief *relief,
                         const texture_library *textures, GRand *random)
{
    const struct view_geometry *geometry = self->geometry;
    struct texture_band bands[BAND_COUNT];
    for (int i = 0; i < BAND_COUNT; i++)
        bands[i] = choose_band(textures, random, i);
    float sun_angle = random_uniform(random, 0, 2 * (float)G_PI);
    float sun_x = cosf(sun_angle), sun_z = sinf(sun_angle);
    float sun_rate = random_sign(random) * random_log_uniform(random, 0.001F, 0.012F);
    struct noise_field shrubs = noise_field_new(random, 30, 15);
    float brightness = geometry->is_night ? geometry->airlight.channels[1] : 1;
    for (int y = self->first_row; y < geometry->size; y++)
        for (int x = 0; x < geometry->size; x++) {
            int i = y * geometry->size + x;
            float z = MIN(geometry->distance[i], 1e5F);
            const struct texture_band *band = bands;
            while (z > band->max_distance)
                band++;
            struct color color = photo_sample(&band->photo, (float)x, (float)y);
            float gray = (color.channels[0] + color.channels[1] + color.channels[2]) / 3;
            float level = interpolate_linear(0.3F, gray, band->contrast);
            for (int c = 0; c < 3; c++)
                self->albedo->planes[c][i] =
                    brightness * band->gain.channels[c] *
                    (level + (color.channels[c] - gray) * band->saturation);

            float world_x = ((float)x - self->center_column) * z / geometry->focal_length;
            /* Nearby, rocks and bushes cast the shadows, and they are in the photo. */
            float nearness = 500 / (z + 500);
            self->slope[i] = relief_get_slope(relief, world_x, z, sun_x, sun_z) * (1 - nearness) +
                             nearness * 3 * (gray - 0.3F);
            self->slope_rate[i] =
                sun_rate * (noise_sample(&relief->gullies, world_x, z) * (1 - nearness) +
                            nearness * noise_sample(&shrubs, (float)x, (float)y));
            self->transmission[i] = get_transmission(geometry, z);
        }
}

static struct cloud_shadows choose_cloud_shadows(GRand *random)
{
    struct cloud_shadows clouds = {0};
    if (random_chance(random, 0.55F))
        return clouds;
    clouds.darkness = random_uniform(random, 0.12F, 0.65F);
    float wavelength = random_log_uniform(random, 800, 16000);
    clouds.shape = noise_field_new(random, wavelength, wavelength * 1.5F);
    clouds.detail = noise_field_new(random, wavelength / 2, wavelength);
    clouds.cover = random_uniform(random, -1.8F, 2);
    clouds.cover_rate = random_normal(random, 0.03F);
    clouds.air_shading = random_uniform(random, 0, 0.2F);
    clouds.sharpness = random_log_uniform(random, 0.6F, 5);
    float speed = random_log_uniform(random, 30, 700);
    clouds.x_velocity = random_normal(random, speed);
    clouds.z_velocity = random_normal(random, speed);
    return clouds;
}

static struct fog choose_fog(const struct view_geometry *geometry, GRand *random)
{
    struct fog fog = {0};
    if (random_chance(random, 0.7F))
        return fog;
    bool is_bank = random_chance(random, 0.25F);
    fog.opacity = is_bank ? random_uniform(random, 0.3F, 1) : random_uniform(random, 0.03F, 0.2F);
    float wavelength = random_log_uniform(random, 250, 1200);
    fog.shape = noise_field_new(random, wavelength, wavelength / random_uniform(random, 4, 12));
    fog.cover = random_uniform(random, -1.2F, 0.3F);
    fog.cover_rate = random_normal(random, 0.006F);
    fog.x_velocity = random_sign(random) * random_log_uniform(random, 0.1F, 2.5F);
    fog.min_distance = random_log_uniform(random, 1500, 20000);
    float level = random_uniform(random, 0.85F, 1.05F);
    fog.color = color_multiply(geometry->airlight, color_from_warmth(level, 0.03F));
    return fog;
}

terrain *terrain_new(struct view_geometry *geometry, const texture_library *textures, GRand *random)
{
    struct relief relief = relief_new(random);
    relief_project(&relief, geometry);
    gsize area = (gsize)geometry->size * geometry->size;
    terrain *self = g_new(terrain, 1);
    *self = (terrain){.geometry = geometry,
                      .center_column = relief.center_column,
                      .first_row = geometry->size,
                      .albedo = canvas_new(geometry->size),
                      .transmission = g_new(float, area),
                      .slope = g_new(float, area),
                      .slope_rate = g_new(float, area)};
    for (int x = 0; x < geometry->size; x++)
        self->first_row = MIN(self->first_row, geometry->skyline[x]);
    paint_ground(self, &relief, textures, random);
    self->shadow_depth = random_chance(random, 0.4F) ? random_uniform(random, 0.2F, 0.65F) : 0;
    self->shadow_slope = random_uniform(random, -0.7F, 0.1F);
    self->haze_rate = random_sign(random) * random_log_uniform(random, 0.003F, 0.08F);
    self->haze_light_rate = random_sign(random) * random_log_uniform(random, 0.002F, 0.06F);
    self->haze_period = random_log_uniform(random, 3, 30);
    float wavelength = random_log_uniform(random, 30, 300);
    self->cast_shadows = noise_field_new(random, wavelength, wavelength / 2);
    self->cast_depth = random_chance(random, 0.3F) ? random_uniform(random, 0.35F, 0.85F) : 0;
    self->cast_velocity = random_sign(random) * random_log_uniform(random, 0.1F, 2.5F);
    self->cast_cover = random_uniform(random, -1, 1.5F);
    self->cast_sharpness = random_log_uniform(random, 3, 15);
    self->clouds = choose_cloud_shadows(random);
    self->fog = choose_fog(geometry, random);
    return self;
}

void terrain_free(terrain *self)
{
    canvas_free(self->albedo);
    g_free(self->transmission);
    g_free(self->slope);
    g_free(self->slope_rate);
    g_free(self);
}

/* Multiplies one row of `light`. Perspective flattens the distant shadows into streaks. */
VECTORIZED static void shade_under_clouds(const terrain *self, float minutes, int y,
                                          float *restrict light)
{
    const struct cloud_shadows clouds = self->clouds;
    const float *distance = self->geometry->distance + (gsize)y * self->geometry->size;
    float cover = clouds.cover + clouds.cover_rate * minutes, center = self->center_column;
    float pixel_angle = 1 / self->geometry->focal_length;
    for (int x = 0, size = self->geometry->size; x < size; x++) {
        float world_x = ((float)x - center) * distance[x] * pixel_angle;
        float density =
            noise_sample(&clouds.shape, world_x + clouds.x_velocity * minutes,
                         distance[x] + clouds.z_velocity * minutes) +
            0.4F * noise_sample(&clouds.detail, world_x + clouds.z_velocity * minutes, distance[x]);
        light[x] *= 1 - clouds.darkness * smooth_step((density - cover) * clouds.sharpness + 0.5F);
    }
}

/* Multiplies one row of `light`. */
VECTORIZED static void cast_near_shadows(const terrain *self, float minutes, int y,
                                         float *restrict light)
{
    static const float MAX_DISTANCE = 1200;
    int size = self->geometry->size;
    const float *distance = self->geometry->distance + (gsize)y * size;
    const struct noise_field field = self->cast_shadows;
    for (int x = 0; x < size && MIN(distance[0], distance[size - 1]) < MAX_DISTANCE; x++) {
        float shape = noise_sample(&field, (float)x + self->cast_velocity * minutes, (float)y);
        light[x] *= 1 - self->cast_depth * clamp_unit(2 - 2 * distance[x] / MAX_DISTANCE) *
                            clamp_unit((shape - self->cast_cover) * self->cast_sharpness);
    }
}

VECTORIZED static void draw_row(const terrain *self, float minutes, int y, float *restrict light,
                                float *restrict fog, canvas *output)
{
    const struct view_geometry *geometry = self->geometry;
    int size = geometry->size;
    gsize first = (gsize)y * size;
    const float *distance = geometry->distance + first, *transmission = self->transmission + first;
    for (int x = 0; x < size; x++) {
        float slope = self->slope[first + x] + minutes * self->slope_rate[first + x];
        float shade = clamp_unit((self->shadow_slope - slope) * 8);
        light[x] = (1 + 0.3F * CLAMP(slope, -1.5F, 1.5F)) * (1 - self->shadow_depth * shade);
    }
    if (self->clouds.darkness > 0)
        shade_under_clouds(self, minutes, y, light);
    if (self->cast_depth > 0)
        cast_near_shadows(self, minutes, y, light);
    if (self->fog.opacity > 0) {
        noise_fill_row(&self->fog.shape, self->fog.x_velocity * minutes, 1, (float)y, fog, size);
        float cover = self->fog.cover + self->fog.cover_rate * minutes;
        for (int x = 0; x < size; x++)
            fog[x] = self->fog.opacity * smooth_step((fog[x] - cover) / 2) *
                     clamp_unit(distance[x] / self->fog.min_distance - 0.5F);
    }
    /* Shadows also darken the air in front of the ground, so they show even through thick haze. */
    float air_shading = self->clouds.darkness > 0 ? self->clouds.air_shading : 0;
    float haze_change = self->haze_rate * sinf(minutes / self->haze_period);
    /* The haze itself brightens and dims, as clouds shade the air in front of the hills. */
    float haze_light = 1 + self->haze_light_rate * sinf(minutes / self->haze_period + 1);
    for (int c = 0; c < 3; c++) {
        const float *albedo = self->albedo->planes[c] + first;
        float *restrict pixels = output->planes[c] + first;
        float haze = haze_light * geometry->haze.channels[c],
              fog_color = self->fog.color.channels[c];
        for (int x = 0; x < size; x++) {
            float passed = transmission[x] * (1 + 2 * haze_change * (1 - transmission[x]));
            float air = haze * (1 - air_shading * (1 - MIN(light[x], 1.0F)));
            float value = interpolate_linear(air, albedo[x] * light[x], passed);
            value = interpolate_linear(value, fog_color, fog[x]);
            pixels[x] = distance[x] < SKY_DISTANCE ? value : pixels[x];
        }
    }
}

void terrain_draw(const terrain *self, float minutes, canvas *output)
{
    g_autofree float *light = g_new(float, output->size), *fog = g_new0(float, output->size);
    for (int y = self->first_row; y < output->size; y++)
        draw_row(self, minutes, y, light, fog, output);
}
