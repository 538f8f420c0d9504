/* The masts, wires and trees of distractors.h. */
#include "train/data/synthesis/distractors.h"

static void add_line(GArray *strokes, struct stroke style, float x, float y, float to_x, float to_y)
{
    style.x = x;
    style.y = y;
    style.x_length = to_x - x;
    style.y_length = to_y - y;
    g_array_append_val(strokes, style);
}

/* A dish or a housing, across which the shadow of another part slides. */
static void add_antenna(GArray *strokes, struct stroke style, float x, float y, GRand *random)
{
    style.radius = random_log_uniform(random, 2, 22);
    style.is_square = random_chance(random, 0.4F);
    style.color = color_multiply(style.color, color_from_warmth(random_uniform(random, 1, 2), 0));
    add_line(strokes, style, x, y, x, y + 0.01F);
    struct stroke shadow = {.radius = style.radius * random_uniform(random, 0.15F, 0.5F),
                            .opacity = random_uniform(random, 0.2F, 0.7F),
                            .softness = 1};
    shadow.x_velocity = random_normal(random, 0.02F * style.radius);
    shadow.y_velocity = random_normal(random, 0.02F * style.radius);
    add_line(strokes, shadow, x - style.radius / 2, y, x + style.radius / 2, y + shadow.radius);
}

static void add_mast(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    float size = (float)geometry->size, light = geometry->airlight.channels[1];
    struct stroke style = {.opacity = 1};
    style.color = color_from_warmth(light * random_log_uniform(random, 0.08F, 0.8F), -0.03F);
    style.radius = random_log_uniform(random, 0.3F, 3);
    style.sway = random_log_uniform(random, 0.03F, 1.3F);
    style.flicker = random_log_uniform(random, 0.01F, 0.2F);
    float x = random_uniform(random, 0, size), top = random_uniform(random, -0.5F, 0.7F) * size;
    float width = random_chance(random, 0.3F) ? 0 : style.radius * random_uniform(random, 6, 18);
    float lean = random_normal(random, 0.06F), section = MAX(width, 10);
    int section_count = (int)((size - top) / section * random_uniform(random, 0.5F, 1.3F)) + 1;
    for (int i = 0; i < section_count; i++) {
        float y = top + (float)i * section, left = x + lean * y, next = left + lean * section;
        add_line(strokes, style, left, y, next, y + section);
        if (random_chance(random, 0.1F))
            add_antenna(strokes, style, left + random_normal(random, width + 2), y, random);
        if (width == 0)
            continue;
        add_line(strokes, style, left + width, y, next + width, y + section);
        struct stroke brace = style;
        brace.radius /= 2;
        if (random_chance(random, 0.05F)) { /* the sun has just reached one leg */
            struct stroke lit = style;
            lit.color = color_from_warmth(light * random_uniform(random, 0.6F, 1.1F), 0.03F);
            lit.hidden_before = -random_log_uniform(random, 0.5F, 8);
            add_line(strokes, lit, left, y, next, y + section);
        }
        float flip = (float)(i % 2) * width;
        add_line(strokes, brace, left + flip, y, next + width - flip, y + section);
    }
    if (random_chance(random, 0.3F)) {
        style.radius = random_uniform(random, 0.2F, 0.8F);
        style.sway *= 2;
        add_line(strokes, style, x, top, x + random_normal(random, 60), size);
    }
}

/* A pipe or a wall close to the lens, across which patches of sunlight and shadow slide. */
static void add_pillar(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    float size = (float)geometry->size, light = geometry->airlight.channels[1];
    struct stroke pillar = {.opacity = 1, .flicker = random_log_uniform(random, 0.005F, 0.06F)};
    pillar.radius = random_log_uniform(random, 3, 55);
    pillar.softness = random_log_uniform(random, 0.3F, 4);
    float level = light * random_log_uniform(random, 0.08F, 0.55F);
    pillar.color = color_from_warmth(level, random_uniform(random, -0.2F, 0.05F));
    float angle = random_normal(random, 0.6F), x = random_uniform(random, 0, size);
    float along_x = sinf(angle), along_y = cosf(angle), y = size / 2;
    add_line(strokes, pillar, x - size * along_x, y - size * along_y, x + size * along_x,
             y + size * along_y);
    float speed = random_sign(random) * random_log_uniform(random, 0.2F, 5);
    float brightness = random_uniform(random, 1.3F, 3.2F);
    for (int i = 1 + random_index(random, 7); i > 0; i--) {
        struct stroke patch = pillar;
        patch.radius = pillar.radius * random_log_uniform(random, 0.12F, 0.8F);
        patch.softness = random_log_uniform(random, 0.5F, 1 + patch.radius);
        bool is_lit = random_chance(random, 0.7F);
        patch.color = color_from_warmth(is_lit ? MIN(level * brightness, 1) : level * 0.7F, -0.03F);
        patch.x_velocity = speed * along_x;
        patch.y_velocity = speed * along_y;
        if (random_chance(random, 0.4F))
            patch.hidden_before = -random_log_uniform(random, 1, 8);
        float along = random_uniform(random, -0.6F, 0.6F) * size;
        float across = (pillar.radius - patch.radius) * random_sign(random);
        float slant = random_normal(random, pillar.radius),
              end = across * random_uniform(random, -1, 1);
        add_line(strokes, patch, x + along * along_x + across * along_y,
                 y + along * along_y - across * along_x,
                 x + (along + slant) * along_x + end * along_y,
                 y + (along + slant) * along_y - end * along_x);
    }
}

static void add_tree(GArray *strokes, const struct view_geometry *geometry, GRand *random)
{
    float size = (float)geometry->size, crown = random_log_uniform(random, 8, 60);
    float x = random_uniform(random, 0, size);
    float y = MAX((float)geometry->skyline[(int)x % geometry->size], 0.2F * size);
    y += random_uniform(random, 0.1F, 1) * (size - y + crown);
    float level = geometry->airlight.channels[1] * random_log_uniform(random, 0.08F, 0.45F);
    struct color green =
        color_perturb((struct color){{level, level * 1.1F, level * 0.7F}}, random, 0.1F);
    float sway = random_log_uniform(random, 0.1F, 0.3F + crown / 20);
    float tallness = random_uniform(random, 0.6F, 1.8F);
    for (int i = 0; i < 40 + (int)(4 * crown); i++) {
        struct stroke leaves = {.opacity = 1, .sway = sway, .flicker = 0.08F};
        leaves.x = x + random_normal(random, crown / 2);
        leaves.y = y + random_normal(random, crown / 2 * tallness);
        leaves.radius = random_log_uniform(random, 0.5F, 1 + crown / 9);
        leaves.x_length = random_normal(random, 2 + crown / 12);
        leaves.y_length = random_normal(random, 2 + crown / 12);
        leaves.color =
            color_multiply(green, color_from_warmth(random_log_uniform(random, 0.5F, 1.8F), 0));
        g_array_append_val(strokes, leaves);
    }
}

void distractors_add_structures(GArray *strokes, const struct view_geometry *geometry,
                                GRand *random)
{
    for (int count = 0; random_chance(random, count ? 0.4F : 0.22F); count++)
        add_mast(strokes, geometry, random);
    for (int count = 0; random_chance(random, count ? 0.45F : 0.09F); count++)
        add_pillar(strokes, geometry, random);
    bool has_ground = geometry->horizon < (float)geometry->size;
    for (int count = 0; has_ground && random_chance(random, count ? 0.5F : 0.18F); count++)
        add_tree(strokes, geometry, random);
}
