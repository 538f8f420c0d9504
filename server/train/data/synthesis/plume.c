/* Chooses a plume's position, shape and color. plume_draw.c renders it. */
#include "train/data/synthesis/plume.h"

static const float MIN_LENGTH = 10, MAX_LENGTH = 320;
/* A smaller plume could not be told from a vehicle's dust, and is not worth an alert. */
static const float MIN_LENGTH_METERS = 40;

static void choose_puffs(struct plume *self, GRand *random)
{
    struct noise_field gusts = noise_field_new(random, random_uniform(random, 40, 150), 1);
    float wander = random_uniform(random, 0.02F, 0.2F),
          scatter = random_uniform(random, 0.2F, 0.8F);
    float line = random_chance(random, 0.25F) ? random_uniform(random, 0.03F, 0.25F) : 0;
    float pulsing = random_uniform(random, 0.1F, 0.8F),
          growth = random_uniform(random, -0.3F, 1.5F);
    for (int i = 0; i < PUFF_COUNT; i++) {
        const float *white = noise_get_white(random);
        float order = (float)i, lateness = order / PUFF_COUNT;
        self->puffs[i] = (struct puff){
            .x_scatter = scatter * white[0],
            .y_scatter = scatter * white[1],
            .x_wander = wander * noise_sample(&gusts, order, 0),
            .y_wander = wander * self->rise * noise_sample(&gusts, order, 0.4F),
            .source_offset = line * white[2],
            .size = expf(0.3F * white[3]),
            .density =
                expf(pulsing * noise_sample(&gusts, order, 0.8F) + growth * (lateness - 0.6F)),
            .shade = 0.3F * white[4] - 0.5F * scatter * white[1],
        };
    }
}

/* A column in calm air, a leaning plume, or a layer that the wind holds near the ground. */
static void choose_shape(struct plume *self, const texture_library *textures, GRand *random)
{
    float kind = random_uniform(random, 0, 1);
    bool is_column = kind < 0.3F, is_layer = kind > 0.68F;
    self->drift = random_sign(random) *
                  (is_column ? random_uniform(random, 0, 0.35F) : random_uniform(random, 0.5F, 1));
    self->rise = is_layer ? random_uniform(random, 0.02F, 0.2F)
                          : random_uniform(random, is_column ? 0.6F : 0.2F, 0.9F);
    self->drift_exponent = random_uniform(random, 0.8F, is_layer ? 1.1F : 2);
    self->rise_exponent = random_uniform(random, 0.5F, 1.2F);
    self->source_radius = random_log_uniform(random, 0.02F, 0.12F);
    self->spread = random_log_uniform(random, 0.05F, is_layer ? 0.22F : 0.33F);
    self->flatness = random_uniform(random, is_layer ? 0.3F : 0.65F, is_layer ? 0.8F : 1.1F);
    self->dilution = random_uniform(random, 0, 3);
    choose_puffs(self, random);
    if (textures->smoke->len && random_chance(random, 0.15F))
        self->texture = textures->smoke->pdata[random_index(random, (int)textures->smoke->len)];

    bool is_dense = random_chance(random, 0.3F);
    self->optical_depth =
        is_dense ? random_log_uniform(random, 1.5F, 10) : random_log_uniform(random, 0.15F, 2);
    self->edge_hardness = random_uniform(random, is_dense ? 0.2F : 0, is_dense ? 1 : 0.4F);
    self->shading = random_uniform(random, 0.03F, is_dense ? 0.3F : 0.15F);
    self->warp = random_uniform(random, 0.008F, 0.04F);
    self->raggedness = random_uniform(random, 0.1F, 0.6F);
    for (int i = 0; i < 3; i++) {
        float wavelength = 10 + self->length * random_uniform(random, 0.3F, 0.9F);
        self->turbulence[i] = noise_field_new(random, wavelength, wavelength * self->flatness);
    }
}

static void choose_color(struct plume *self, GRand *random)
{
    const struct view_geometry *geometry = self->geometry;
    /* Dark smoke is hot and rises; what lies along the ground is pale, unlike a shadow. */
    float tone = random_uniform(random, 0, self->rise < 0.25F ? 0.62F : 1);
    float level = tone < 0.55F  ? random_uniform(random, 0.8F, 1.25F)
                  : tone < 0.9F ? random_uniform(random, 0.5F, 0.85F)
                                : random_uniform(random, 0.15F, 0.5F);
    float warmth = random_chance(random, 0.15F) ? random_uniform(random, 0.08F, 0.2F)
                                                : random_uniform(random, -0.09F, 0.08F);
    struct color own = color_from_warmth(level * geometry->airlight.channels[1], warmth);
    /* Smoke stands above the densest haze, so more of its light arrives than the ground's. */
    float passed =
        powf(get_transmission(geometry, self->distance), random_uniform(random, 0.3F, 1));
    for (int c = 0; c < 3; c++)
        self->color.channels[c] =
            interpolate_linear((geometry->haze.channels[c] + geometry->airlight.channels[c]) / 2,
                               own.channels[c], passed);
    /* Fine particles stop more blue: thin smoke is blue against the ground, brown against the sky.
     */
    self->extinction = color_from_warmth(1, -random_uniform(random, 0, 0.25F));
    if (geometry->is_night) {
        float brightness = random_log_uniform(random, 0.15F, 1);
        self->color = color_from_warmth(brightness, random_uniform(random, 0.4F, 0.8F));
        self->glow = random_uniform(random, 0.15F, 0.7F);
    }
}

/* Moves `row` down to the next crest: a row with much more distant ground, or sky, above it. */
static bool find_crest(const struct view_geometry *geometry, int column, int *row)
{
    const float *distance = geometry->distance + column;
    for (int y = MAX(*row, 1); y < geometry->size; y++)
        if (distance[(gsize)(y - 1) * geometry->size] >
            1.15F * distance[(gsize)y * geometry->size]) {
            *row = y;
            return true;
        }
    return false;
}

/* Most of the land in a view is near its skyline, so most fires are too. */
static bool choose_source(struct plume *self, GRand *random)
{
    const struct view_geometry *geometry = self->geometry;
    int size = geometry->size, column = random_index(random, size), top = geometry->skyline[column];
    if (top > size - 6)
        return false;
    float depth = powf(random_uniform(random, 0, 1), top > 0 ? 2.5F : 1);
    top = MAX(top, top > 0 ? size / 8 : size / 3); /* so that the plume is mostly in the image */
    int row = random_chance(random, 0.15F) ? top : top + (int)(depth * (float)(size - 1 - top));
    bool is_behind_crest = random_chance(random, 0.4F) && find_crest(geometry, column, &row);
    self->distance = geometry->distance[row * size + column];
    if (self->distance < 1)
        return false; /* on a mast or a tree */
    self->x = (float)column;
    self->y = (float)row;
    if (is_behind_crest)
        self->distance =
            MAX(1.4F * self->distance,
                MIN(geometry->distance[(row - 1) * size + column], 3 * self->distance));
    float min_length = geometry->focal_length * MIN_LENGTH_METERS / self->distance;
    if (min_length > MAX_LENGTH)
        return false;
    self->length = random_log_uniform(random, MAX(MIN_LENGTH, min_length), MAX_LENGTH);
    if (random_chance(random, 0.4F)) /* the early ones matter most */
        self->length = fmaxf(min_length, random_log_uniform(random, 14, 90));
    if (is_behind_crest)
        self->y += random_uniform(random, 0, 0.15F) * self->length;
    return true;
}

bool plume_choose_smoke(struct plume *self, const struct view_geometry *geometry,
                        const texture_library *textures, float scale, GRand *random)
{
    *self = (struct plume){.geometry = geometry};
    if (!choose_source(self, random))
        return false;
    self->length = MIN(scale * self->length, MAX_LENGTH);
    self->age = random_log_uniform(random, 0.8F, 6 + self->length / 8);
    choose_shape(self, textures, random);
    choose_color(self, random);
    float end = self->x + self->drift * self->length / 2;
    if (end < 0 || end > (float)geometry->size)
        self->drift = -self->drift;
    if (random_chance(random, 0.04F) && self->length > 60) /* it blows in from outside the image */
        self->x = self->drift > 0 ? -0.3F * self->length * self->drift
                                  : (float)geometry->size - 0.3F * self->length * self->drift;
    return true;
}

bool plume_choose_cloud(struct plume *self, const struct view_geometry *geometry,
                        const texture_library *textures, GRand *random)
{
    *self = (struct plume){.geometry = geometry, .distance = random_uniform(random, 3000, 30000)};
    int lowest_row = geometry->size;
    for (int x = 0; x < geometry->size; x++)
        lowest_row = MIN(lowest_row, geometry->skyline[x]);
    self->length = random_log_uniform(random, MIN_LENGTH, 250);
    /* With only sky in the image, the ground is far below it. */
    float max_y = MAX((float)lowest_row, geometry->horizon - 40) - 14 - 0.35F * self->length;
    max_y = MIN(max_y, (float)geometry->size + 20);
    if (max_y < 10 || geometry->is_night)
        return false;
    self->x = random_uniform(random, 0, (float)geometry->size);
    self->y = random_uniform(random, 10, max_y);
    self->age = random_log_uniform(random, 1.5F, 30);
    self->x_velocity = random_sign(random) * random_log_uniform(random, 0.2F, 10);
    choose_shape(self, textures, random);
    self->rise *= 0.5F;
    self->source_radius = MAX(self->source_radius, 0.1F); /* no stem */
    choose_color(self, random);
    return true;
}

void plume_add_flames(const struct plume *self, GRand *random, GArray *strokes)
{
    const struct view_geometry *geometry = self->geometry;
    float extent = self->length * random_log_uniform(random, 0.04F, 0.25F);
    float slope = random_normal(random, 0.3F);
    for (int i = 6 + random_index(random, 16); i > 0; i--) {
        struct stroke flame = {.opacity = 1, .is_additive = true, .flicker = 0.4F, .dropout = 0.3F};
        float offset = random_normal(random, extent);
        flame.x = self->x + offset;
        flame.y = self->y + slope * offset - 1;
        int column = (int)flame.x, row = (int)flame.y;
        if (MIN(column, row) < 0 || MAX(column, row) >= geometry->size ||
            geometry->distance[row * geometry->size + column] < 0.8F * self->distance)
            continue;
        flame.radius = 0.4F + extent * random_log_uniform(random, 0.04F, 0.25F);
        flame.softness = flame.radius;
        flame.sway = flame.radius / 2;
        flame.x_length = self->drift * flame.radius;
        flame.y_length = -flame.radius * random_uniform(random, 0, 4);
        float heat = random_log_uniform(random, 0.4F, 1.5F) * (geometry->is_night ? 1 : 0.5F);
        flame.color =
            (struct color){{heat, heat * random_uniform(random, 0.3F, 0.6F), 0.12F * heat}};
        /* The fire spreads outward from its source. */
        flame.hidden_before = -self->age * clamp_unit(1 - fabsf(offset) / (3 * extent)) - 0.001F;
        g_array_append_val(strokes, flame);
    }
}
