/* The lens artifacts of distractors.h. Unlike smoke, they are smooth and ignore the terrain. */
#include "train/data/synthesis/distractors.h"

static struct stroke create_disc(const struct view_geometry *geometry, GRand *random,
                                 float min_radius, float max_radius)
{
    struct stroke disc = {.opacity = 1};
    disc.x = random_uniform(random, 0, (float)geometry->size);
    disc.y = random_uniform(random, 0, (float)geometry->size);
    disc.radius = random_log_uniform(random, min_radius, max_radius);
    return disc;
}

/* The sun's glow and rays, and its ghosts in the lens, which all creep across the image. */
static void add_glare(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    struct stroke glow = create_disc(geometry, random, 40, 250);
    glow.y = fminf(glow.y, geometry->horizon - random_uniform(random, 20, 200));
    glow.softness = glow.radius * random_uniform(random, 0.5F, 2);
    glow.is_additive = true;
    glow.color = color_from_warmth(random_log_uniform(random, 0.05F, 0.7F), 0.08F);
    glow.x_velocity = random_normal(random, 2);
    glow.y_velocity = random_normal(random, 1.5F);
    glow.flicker = random_log_uniform(random, 0.01F, 0.3F);
    g_array_append_val(strokes, glow);
    while (random_chance(random, 0.5F)) {
        struct stroke ray = glow;
        ray.x += random_normal(random, 30);
        ray.x_length = random_normal(random, 100);
        ray.y_length = random_uniform(random, 200, 500);
        ray.radius = random_log_uniform(random, 1, 15);
        ray.softness = 2 * ray.radius;
        ray.opacity = random_uniform(random, 0.05F, 0.3F);
        g_array_append_val(strokes, ray);
    }
    while (random_chance(random, 0.6F)) {
        struct stroke ghost = create_disc(geometry, random, 3, 50);
        ghost.softness = random_uniform(random, 1, 2 + ghost.radius / 2);
        ghost.is_additive = true;
        ghost.color = color_from_warmth(random_log_uniform(random, 0.015F, 0.2F), 0);
        ghost.color = color_perturb(ghost.color, random, 0.45F);
        ghost.x_velocity = -glow.x_velocity;
        ghost.y_velocity = -glow.y_velocity;
        ghost.flicker = glow.flicker;
        g_array_append_val(strokes, ghost);
    }
}

/* Out of focus: dirt that catches changing light, or a droplet or an insect that has just come. */
static void add_smudge(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    struct stroke smudge = create_disc(geometry, random, 6, 50);
    smudge.softness = smudge.radius * random_uniform(random, 0.5F, 2);
    smudge.x_length = random_normal(random, smudge.radius / 2);
    smudge.y_length = random_normal(random, smudge.radius / 2);
    smudge.opacity = random_log_uniform(random, 0.05F, 0.7F);
    bool is_new = random_chance(random, 0.5F);
    float level =
        random_uniform(random, 0.02F, is_new && random_chance(random, 0.7F) ? 0.2F : 0.9F);
    smudge.color = color_from_warmth(level * geometry->airlight.channels[1], 0.05F);
    smudge.flicker = random_log_uniform(random, 0.01F, 0.1F);
    if (is_new)
        smudge.hidden_before = -random_log_uniform(random, 0.01F, 5);
    g_array_append_val(strokes, smudge);
}

/* A clock in seven-segment digits, of which the last few differ in every frame. */
static void add_overlay(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    static const float SEGMENTS[7][4] = {{0, 0, 1, 0}, {0, 1, 1, 0}, {0, 2, 1, 0}, {0, 0, 0, 1},
                                         {1, 0, 0, 1}, {0, 1, 0, 1}, {1, 1, 0, 1}};
    struct stroke style = create_disc(geometry, random, 0.4F, 1.2F);
    style.color =
        color_perturb(color_from_warmth(random_uniform(random, 0.6F, 1), 0), random, 0.3F);
    float unit = style.radius * random_uniform(random, 4, 7);
    for (int digit = 0; digit < 16; digit++)
        for (int i = 0; i < 7; i++) {
            struct stroke segment = style;
            segment.x += unit * (SEGMENTS[i][0] - 1.7F * (float)digit);
            segment.y += unit * SEGMENTS[i][1];
            segment.x_length = unit * SEGMENTS[i][2];
            segment.y_length = unit * SEGMENTS[i][3];
            segment.dropout = digit < 4 ? 0.35F : 0;
            if (digit < 4 || random_chance(random, 0.65F))
                g_array_append_val(strokes, segment);
        }
}

void distractors_add_lens_artifacts(GArray *strokes, const struct view_geometry *geometry,
                                    GRand *random)
{
    if (random_chance(random, 0.12F))
        add_glare(strokes, geometry, random);
    for (int count = 0; random_chance(random, count ? 0.4F : 0.12F); count++)
        add_smudge(strokes, geometry, random);
    if (random_chance(random, 0.08F))
        add_overlay(strokes, geometry, random);
}
