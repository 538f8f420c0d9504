/* The vehicles, glints, birds and lamps of distractors.h. */
#include "train/data/synthesis/distractors.h"

/* It arrives, leaves or passes within the last minutes, where it differs from the background. */
static void choose_lifetime(struct stroke *stroke, GRand *random)
{
    float minutes = -random_log_uniform(random, 0.01F, 8);
    if (random_chance(random, 0.55F))
        stroke->hidden_before = minutes;
    else
        stroke->hidden_after = minutes;
}

/* Sets the position to a random ground pixel. Returns its distance, which may be the sky's. */
static float choose_ground_position(struct stroke *stroke, const struct view_geometry *geometry,
                                    GRand *random)
{
    int x = random_index(random, geometry->size), top = geometry->skyline[x];
    int depth = random_index(random, geometry->size - top + 1);
    int y = MIN(top + depth, geometry->size - 1);
    stroke->x = (float)x;
    stroke->y = (float)y;
    return geometry->distance[y * geometry->size + x];
}

/* A body with a darker cabin and shadow; when it is upright and thin, a person. */
static void add_vehicle(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    struct stroke body = {.opacity = 1, .is_square = random_chance(random, 0.6F)};
    float distance = choose_ground_position(&body, geometry, random);
    if (distance > 6000)
        return;
    body.radius = geometry->focal_length / distance * random_uniform(random, 0.5F, 2);
    body.radius = fminf(MAX(body.radius, 0.6F), random_log_uniform(random, 5, 24));
    body.x_length = body.radius * random_uniform(random, 0, 3.5F);
    if (!body.is_square)
        body.y_length = body.radius * random_normal(random, 1.5F);
    float level = random_chance(random, 0.5F) ? 1 : random_uniform(random, 0.05F, 0.8F);
    body.color = color_perturb(color_from_warmth(level * geometry->airlight.channels[1], 0), random,
                               random_chance(random, 0.3F) ? 0.5F : 0.04F);
    choose_lifetime(&body, random);
    if (random_chance(random, 0.3F))
        body.x_velocity = random_normal(random, 15);

    struct stroke shadow = body, cabin = body;
    shadow.y += body.radius * 0.7F;
    shadow.color = cabin.color = color_from_warmth(0.06F * geometry->airlight.channels[1], 0);
    cabin.y -= body.radius * 0.4F;
    cabin.radius *= 0.35F;
    cabin.x_length *= random_uniform(random, 0.3F, 1);
    g_array_append_vals(strokes, (struct stroke[]){shadow, body, cabin}, 3);
}

/* The sun in a window or on a roof. */
static void add_glint(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    struct stroke glint = {.opacity = 1, .is_additive = true, .flicker = 0.3F};
    if (choose_ground_position(&glint, geometry, random) == SKY_DISTANCE)
        return;
    glint.radius = random_log_uniform(random, 0.5F, 2);
    glint.x_length = random_uniform(random, 0, 1.5F);
    glint.color = color_from_warmth(random_log_uniform(random, 0.15F, 1), 0.03F);
    choose_lifetime(&glint, random);
    g_array_append_val(strokes, glint);
}

/* Sunlight or shade that comes over part of a nearby wall, roof, mast or vehicle. */
static void add_light_patches(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    struct stroke patch = {.opacity = 1, .is_lighting = true, .flicker = 0.03F};
    float distance = choose_ground_position(&patch, geometry, random);
    if (strokes->len && random_chance(random, 0.6F)) {
        struct stroke lit =
            g_array_index(strokes, struct stroke, random_index(random, (int)strokes->len));
        patch.x = lit.x;
        patch.y = lit.y;
    } else if (distance > 2500) {
        return;
    }
    float scale = random_log_uniform(random, 1.5F, 25);
    float gain = random_chance(random, 0.7F) ? random_uniform(random, 1.3F, 3.5F)
                                             : random_uniform(random, 0.3F, 0.75F);
    patch.color = color_from_warmth(gain, logf(gain) * random_uniform(random, 0, 0.12F));
    patch.softness = random_log_uniform(random, 0.3F, 1 + scale / 2);
    patch.x_velocity = random_normal(random, 0.05F * scale);
    float x_direction = random_normal(random, 1.5F), y_direction = random_normal(random, 1.5F);
    for (int i = 1 + random_index(random, 4); i > 0; i--) {
        patch.radius = scale * random_log_uniform(random, 0.25F, 1);
        patch.x_length = x_direction * scale * random_uniform(random, 0, 1);
        patch.y_length = y_direction * scale * random_uniform(random, 0, 1);
        patch.hidden_before =
            random_chance(random, 0.75F) ? -random_log_uniform(random, 0.5F, 9) : 0;
        g_array_append_val(strokes, patch);
        patch.x += random_normal(random, 1.5F * scale);
        patch.y += random_normal(random, 1.5F * scale);
    }
}

static void add_bird(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    struct stroke wing = {.opacity = random_uniform(random, 0.5F, 1), .hidden_before = -0.005F};
    wing.x = random_uniform(random, 0, (float)geometry->size);
    wing.y = random_uniform(random, 0, (float)geometry->size);
    wing.radius = random_log_uniform(random, 0.5F, 4);
    wing.softness = random_uniform(random, 0, wing.radius);
    wing.color = color_from_warmth(random_chance(random, 0.8F) ? 0.1F : 0.9F, 0);
    for (int side = -1; side <= 1; side += 2) {
        wing.x_length = (float)side * wing.radius * random_uniform(random, 1, 5);
        wing.y_length = random_normal(random, 2 * wing.radius);
        g_array_append_val(strokes, wing);
    }
}

/* A round, steady light with a halo. Some are switched on or off, and some are headlights. */
static void add_lamp(GArray *strokes, const struct view_geometry *geometry, GRand *random,
                     float warmth)
{
    struct stroke lamp = {.opacity = 1, .is_additive = true, .flicker = 0.1F, .softness = 1};
    if (choose_ground_position(&lamp, geometry, random) == SKY_DISTANCE)
        return;
    lamp.radius = random_log_uniform(random, 0.4F, random_chance(random, 0.1F) ? 6 : 1.5F);
    lamp.color = color_from_warmth(random_log_uniform(random, 0.2F, 1.5F), warmth);
    if (random_chance(random, 0.12F))
        choose_lifetime(&lamp, random);
    if (random_chance(random, 0.06F)) {
        lamp.x_velocity = random_normal(random, 40);
        lamp.x_length = random_log_uniform(random, 1, 20);
        lamp.y_length = random_normal(random, lamp.x_length / 5);
    }
    struct stroke halo = lamp;
    halo.radius *= random_uniform(random, 2, 5);
    halo.softness = 2 * halo.radius;
    halo.opacity = random_uniform(random, 0.03F, 0.25F);
    g_array_append_vals(strokes, (struct stroke[]){lamp, halo}, 2);
}

void distractors_add_objects(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    while (random_chance(random, 0.35F))
        add_vehicle(strokes, geometry, random);
    while (!geometry->is_night && random_chance(random, 0.4F))
        add_light_patches(strokes, geometry, random);
    while (random_chance(random, 0.3F))
        add_glint(strokes, geometry, random);
    while (random_chance(random, 0.12F))
        add_bird(strokes, geometry, random);
    int lamp_count = geometry->is_night ? (int)random_log_uniform(random, 0.7F, 200) : 0;
    for (int i = 0; i < lamp_count; i++)
        add_lamp(strokes, geometry, random, random_uniform(random, -0.1F, 0.55F));
}
