#include "train/adaptation/site_distractors.h"

#include "train/data/synthesis/distractors.h"
#include "train/data/synthesis/noise.h"

/* Patches of sunlight or of shade, which drift and set in during the clip. */
struct light_change {
    struct noise_field shape;
    float cover;      /* the value of `shape` above which the light changes */
    float sharpness;  /* of a patch's edge, for each unit of `shape` */
    float x_velocity; /* in pixels a minute */
    float age;        /* minutes since it began, at the last frame */
    struct color log_gain;
};

static struct light_change choose_light_change(GRand *random)
{
    float wavelength = random_log_uniform(random, 50, 600);
    float flatness = random_log_uniform(random, 0.15F, 1);
    struct light_change change = {.shape =
                                      noise_field_new(random, wavelength, flatness * wavelength)};
    change.cover = random_uniform(random, -0.5F, 1.8F);
    change.sharpness = random_log_uniform(random, 0.6F, 8);
    change.x_velocity = random_normal(random, wavelength / 20);
    change.age = random_log_uniform(random, 0.5F, 6);
    float sign = random_sign(random);
    /* Sunlight is warmer than shade. */
    float level = sign * random_log_uniform(random, 0.04F, 0.6F);
    change.log_gain = color_from_warmth(level, random_uniform(random, 0, 0.2F));
    return change;
}

/* It scales the ground's own light, so unlike smoke it keeps the texture and the haze. */
static void draw_light_change(const struct light_change *change,
                              const struct view_geometry *geometry, float minutes, canvas *scene)
{
    int size = scene->size;
    float strength = clamp_unit(1 + minutes / change->age);
    g_autofree float *shape = g_new(float, size);
    for (int y = 0; y < size && strength > 0; y++) {
        noise_fill_row(&change->shape, change->x_velocity * minutes, 1, (float)y, shape, size);
        for (int x = 0, i = y * size; x < size; x++, i++) {
            float amount = smooth_step((shape[x] - change->cover) * change->sharpness);
            if (amount == 0 || geometry->distance[i] >= SKY_DISTANCE)
                continue;
            amount *= strength * get_transmission(geometry, geometry->distance[i]);
            for (int c = 0; c < 3; c++)
                scene->planes[c][i] *= expf(amount * change->log_gain.channels[c]);
        }
    }
}

void site_distractors_add(clip *real_clip, GRand *random)
{
    if (random_chance(random, 0.5F)) {
        struct light_change change = choose_light_change(random);
        for (int i = 0; i < CLIP_FRAME_COUNT; i++)
            draw_light_change(&change, &real_clip->geometry, real_clip->frames[i].minutes,
                              real_clip->frames[i].scene);
    }
    /* At night the objects include steady lamps, which the clip's background has not seen. */
    if (!real_clip->geometry.is_night && random_chance(random, 0.5F))
        distractors_add_objects(real_clip->foreground, &real_clip->geometry, random);
    if (random_chance(random, 0.5F))
        real_clip->sensor.exposure_error = random_log_uniform(random, 0.001F, 0.014F);
}
