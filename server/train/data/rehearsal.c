#include "train/data/rehearsal.h"

#include "train/data/annotated_image.h"
#include "train/data/random.h"

#include <math.h>

enum { NOISE_SIDE = 64, NOISE_OCTAVES = 4, MAX_FIRES = 3 };

static const double OVERLAY_PROBABILITY = 0.85;

struct canvas {
    image *image;
    GRand *random;
    float noise[NOISE_SIDE][NOISE_SIDE]; /* a periodic lattice of values from 0 to 1 */
};

/* The center of a fire's base, and its extent, in pixels. */
struct fire {
    float x, y, width, height;
};

static float clamp_unit(float value)
{
    return CLAMP(value, 0, 1);
}

static float sample_lattice(const struct canvas *c, float x, float y)
{
    float floor_x = floorf(x), floor_y = floorf(y);
    unsigned left = (unsigned)(int)floor_x % NOISE_SIDE, right = (left + 1) % NOISE_SIDE;
    const float *upper = c->noise[(unsigned)(int)floor_y % NOISE_SIDE];
    const float *lower = c->noise[(unsigned)((int)floor_y + 1) % NOISE_SIDE];
    float top = upper[left] + (x - floor_x) * (upper[right] - upper[left]);
    float bottom = lower[left] + (x - floor_x) * (lower[right] - lower[left]);
    return top + (y - floor_y) * (bottom - top);
}

/* Fractal noise with zero mean, mostly within [-0.5, 0.5]. */
static float sample_noise(const struct canvas *c, float x, float y)
{
    float sum = 0, amplitude = 0.7F;
    for (int octave = 0; octave < NOISE_OCTAVES; octave++) {
        sum += amplitude * (sample_lattice(c, x, y) - 0.5F);
        x = 2.1F * x + 17;
        y = 2.1F * y + 29;
        amplitude *= 0.65F;
    }
    return sum;
}

/* `color` is from 0 to 1. */
static void blend_pixel(const struct canvas *c, int x, int y, const float color[3], float opacity)
{
    guint8 *pixel = c->image->pixels + 3 * ((gsize)y * c->image->width + x);
    for (int i = 0; i < 3; i++)
        pixel[i] = (guint8)((float)pixel[i] * (1 - opacity) + 255 * clamp_unit(color[i]) * opacity);
}

/* Darkens the image, as at night, and covers it below a horizon with textured ground. */
static void draw_terrain(const struct canvas *c)
{
    float side = (float)c->image->width;
    float darkness = g_rand_boolean(c->random) ? random_uniform(c->random, 0.3F, 1) : 0;
    float horizon = side * random_uniform(c->random, -0.4F, 1.2F),
          grain = random_log_uniform(c->random, 4, 40);
    float brightness = random_uniform(c->random, 0.05F, 0.5F),
          contrast = random_uniform(c->random, 0.5F, 2.5F);
    float red = random_uniform(c->random, 0.7F, 1.3F), blue = random_uniform(c->random, 0.5F, 1);
    for (int y = 0; y < c->image->height; y++) {
        for (int x = 0; x < c->image->width; x++) {
            float texture = sample_noise(c, (float)x / grain, (float)y / grain);
            float value = brightness * (1 + contrast * texture);
            float opacity = clamp_unit(((float)y - horizon + 2 * grain * texture) / 2);
            blend_pixel(c, x, y, (float[]){red * value, value, blue * value}, opacity);
            blend_pixel(c, x, y, (float[]){0, 0, 0}, darkness);
        }
    }
}

/* A plume that widens and drifts as it rises from the fire. */
static void draw_smoke(const struct canvas *c, struct fire fire)
{
    float side = (float)c->image->width;
    float height = side * random_uniform(c->random, 0.3F, 1.2F),
          drift = random_uniform(c->random, -0.8F, 0.8F);
    float spread = random_uniform(c->random, 0.1F, 0.6F),
          grain = side * random_uniform(c->random, 0.08F, 0.25F);
    float gray = random_uniform(c->random, 0.1F, 0.9F),
          warmth = random_uniform(c->random, -0.05F, 0.2F);
    float density = random_uniform(c->random, 0.7F, 3);
    for (int y = 0; y < MIN((int)fire.y, c->image->height); y++) {
        float rise = fire.y - (float)y, radius = fire.width / 3 + spread * rise;
        for (int x = 0; x < c->image->width; x++) {
            float offset = ((float)x - fire.x - drift * rise) / radius;
            float envelope = MIN(1 - offset * offset, 2 * (1 - rise / height));
            if (envelope < -1)
                continue;
            float texture = sample_noise(c, (float)x / grain + 31, (float)y / grain);
            float value = gray * (1 + 0.7F * texture);
            float opacity =
                clamp_unit(density * (envelope + 1.5F * texture)) * clamp_unit(rise / 8);
            blend_pixel(c, x, y, (float[]){value * (1 + warmth), value, value * (1 - warmth)},
                        opacity);
        }
    }
}

/* The light that the fire casts around itself. */
static void draw_glow(const struct canvas *c, struct fire fire)
{
    float strength = random_uniform(c->random, 0, 0.6F),
          green = random_uniform(c->random, 0.2F, 0.5F);
    for (int y = 0; y < c->image->height; y++) {
        for (int x = 0; x < c->image->width; x++) {
            float dx = ((float)x - fire.x) / fire.width;
            float dy = ((float)y - fire.y) / fire.height + 0.4F;
            float falloff = 1 + 2 * (dx * dx + dy * dy);
            blend_pixel(c, x, y, (float[]){0.9F, green, 0.1F}, strength / (falloff * falloff));
        }
    }
}

/* A turbulent heat field, colored from red through orange and yellow to white. */
static void draw_flames(const struct canvas *c, struct fire fire)
{
    float grain =
        fmaxf(3, MIN(fire.width, fire.height) * random_log_uniform(c->random, 0.12F, 0.5F));
    float turbulence = random_uniform(c->random, 1, 2.2F),
          temperature = random_uniform(c->random, 0.5F, 1.2F);
    float slope = random_uniform(c->random, -0.4F, 0.4F),
          lean = random_uniform(c->random, -0.4F, 0.4F);
    float sharpness = random_uniform(c->random, 3, 10),
          paleness = random_uniform(c->random, 0, 0.25F);
    for (int y = 0; y < c->image->height; y++) {
        for (int x = 0; x < c->image->width; x++) {
            float rise = fire.y - (float)y + slope * ((float)x - fire.x);
            float u = 2 * ((float)x - fire.x - lean * rise) / fire.width, v = rise / fire.height;
            float envelope = MIN(1 - u * u - v, 0.4F + 8 * v);
            if (envelope < -1)
                continue;
            float warp = sample_noise(c, (float)x / grain / 2 + 7, (float)y / grain / 2);
            float texture = sample_noise(c, (float)x / grain + 2 * warp, (float)y / grain / 2.2F);
            float heat = envelope + turbulence * texture - 0.1F, t = temperature * heat;
            float color[3] = {0.75F + t, 0.25F + 0.85F * t, MAX(paleness, 1.1F * t - 0.55F)};
            blend_pixel(c, x, y, color, clamp_unit(sharpness * heat));
        }
    }
}

/* Dark, nearly vertical bars, like tree trunks in front of the fire. */
static void draw_occluders(const struct canvas *c)
{
    for (int count = g_rand_int_range(c->random, 2, 14); count > 0; count--) {
        float center = random_uniform(c->random, 0, (float)c->image->width),
              lean = random_uniform(c->random, -0.1F, 0.1F);
        float radius = random_log_uniform(c->random, 0.7F, 6),
              value = random_uniform(c->random, 0, 0.2F);
        for (int y = 0; y < c->image->height; y++) {
            float middle = center + lean * (float)y;
            int end = MIN((int)(middle + radius) + 1, c->image->width);
            for (int x = MAX((int)(middle - radius), 0); x < end; x++)
                blend_pixel(c, x, y, (float[]){value, 0.6F * value, 0.4F * value},
                            clamp_unit(radius - fabsf((float)x - middle)));
        }
    }
}

static void draw_fires(const struct canvas *c)
{
    float side = (float)c->image->width;
    for (int count = g_rand_int_range(c->random, 1, MAX_FIRES + 1); count > 0; count--) {
        struct fire fire;
        fire.x = side * random_uniform(c->random, 0.1F, 0.9F);
        fire.y = side * random_uniform(c->random, 0.35F, 1);
        fire.height = side * random_log_uniform(c->random, 0.07F, 0.9F);
        fire.width = fire.height * random_log_uniform(c->random, 0.5F, 3);
        bool has_smoke = g_rand_int_range(c->random, 0, 3) == 0;
        if (has_smoke)
            draw_smoke(c, fire);
        if (has_smoke && g_rand_int_range(c->random, 0, 3) == 0)
            continue;
        draw_glow(c, fire);
        draw_flames(c, fire);
    }
    if (g_rand_int_range(c->random, 0, 4) == 0)
        draw_occluders(c);
}

image *rehearsal_generate_image(training_dataset *dataset, GRand *random, bool *has_overlay,
                                GError **error)
{
    guint index = (guint)g_rand_int_range(random, 0, (gint32)dataset->items->len);
    g_autoptr(cached_image) source = training_dataset_get_cached_image(
        dataset, training_dataset_get_item(dataset, index), error);
    if (!source)
        return NULL;
    int side = dataset->model_config->size;
    g_autofree struct canvas *c = g_new(struct canvas, 1);
    c->image = image_new(side, side);
    c->random = random;
    for (int i = 0; i < NOISE_SIDE * NOISE_SIDE; i++)
        c->noise[i / NOISE_SIDE][i % NOISE_SIDE] = random_uniform(c->random, 0, 1);

    /* Magnified, so that the starting model's mistakes on the training images are not rehearsed. */
    float width = (float)source->image->width, height = (float)source->image->height;
    float crop_side = MIN(width, height) * random_uniform(c->random, 0.2F, 0.5F);
    struct region crop = {.width = crop_side, .height = crop_side};
    crop.x = random_uniform(c->random, 0, width - crop_side);
    crop.y = random_uniform(c->random, 0, height - crop_side);
    image_resample(source->image, crop, c->image->pixels, side, side, side);
    float hue = random_uniform(c->random, -0.1F, 0.1F),
          saturation = random_uniform(c->random, 0.5F, 1.8F);
    annotated_image_shift_colors(&(struct annotated_image){.image = c->image}, hue, saturation, 1);
    draw_terrain(c);

    *has_overlay = g_rand_double(random) < OVERLAY_PROBABILITY;
    if (*has_overlay)
        draw_fires(c);
    return c->image;
}
