#include "train/data/synthesis/clip.h"

#include "train/data/synthesis/distractors.h"
#include "train/data/synthesis/sky.h"
#include "train/data/synthesis/terrain.h"

enum { MAX_HISTORY_FRAMES = 6, MILLISECONDS_PER_MINUTE = 60000 };

clip *clip_new(const texture_library *textures, int size, background *history)
{
    clip *self = g_new(clip, 1);
    *self = (clip){.textures = textures,
                   .geometry = {.size = size,
                                .distance = g_new(float, (gsize)size *size),
                                .skyline = g_new(int, size)},
                   .history = history,
                   .foreground = g_array_new(FALSE, FALSE, sizeof(struct stroke))};
    return self;
}

void clip_free(clip *self)
{
    for (int i = 0; i < CLIP_FRAME_COUNT; i++)
        g_clear_pointer(&self->frames[i].scene, canvas_free);
    g_free(self->geometry.distance);
    g_free(self->geometry.skyline);
    g_clear_pointer(&self->history, background_free);
    g_array_unref(self->foreground);
    g_free(self);
}

image *clip_capture(const clip *self, canvas *scene, float minutes, GRand *random)
{
    strokes_draw(self->foreground, minutes, random, scene);
    return sensor_capture(&self->sensor, scene, random);
}

/* A clip is part of a frame: around the horizon, or only ground, or only sky. */
static void choose_view(struct view_geometry *geometry, GRand *random)
{
    float size = (float)geometry->size, part = random_uniform(random, 0, 1);
    geometry->focal_length =
        random_log_uniform(random, 450, random_chance(random, 0.7F) ? 900 : 4000);
    geometry->horizon = part < 0.66F   ? random_uniform(random, 0.1F, 0.85F) * size
                        : part < 0.88F ? random_uniform(random, -300, 0.1F * size)
                                       : size + random_uniform(random, 10, 250);
    geometry->visibility = random_log_uniform(random, 4000, 45000);
    geometry->is_night = random_chance(random, 0.07F);

    float level = geometry->is_night ? random_log_uniform(random, 0.03F, 0.3F)
                                     : random_uniform(random, 0.6F, 1.05F);
    bool is_dusk = random_chance(random, 0.08F);
    float warmth =
        is_dusk ? random_uniform(random, 0.03F, 0.25F) : random_uniform(random, -0.16F, 0.04F);
    geometry->airlight = color_perturb(color_from_warmth(level, warmth), random, 0.015F);
    float haze_level = random_uniform(random, 0.62F, 0.98F);
    struct color tint = color_from_warmth(haze_level, random_uniform(random, -0.14F, 0.02F));
    geometry->haze = color_multiply(geometry->airlight, tint);
}

/* Marks what the foreground covers as being at distance 0, so that no plume is labeled there. */
static void mark_foreground(clip *self, GRand *random)
{
    int size = self->geometry.size;
    g_autoptr(canvas) coverage = canvas_new(size);
    for (int i = 0; i < 3 * size * size; i++)
        coverage->planes[0][i] = -100;
    strokes_draw(self->foreground, 0, random, coverage);
    for (int i = 0; i < size * size; i++)
        if (coverage->planes[0][i] > -10)
            self->geometry.distance[i] = 0;
}

/* Most cameras send a frame every minute or two; a stream may follow its last update at once. */
static void choose_frame_times(clip *self, GRand *random)
{
    float interval = random_chance(random, 0.75F) ? random_uniform(random, 0.7F, 2)
                                                  : random_log_uniform(random, 0.05F, 10);
    float update_interval = MAX(interval, 1);
    self->frames[1].minutes = -interval;
    self->frames[0].minutes = -interval - update_interval - random_uniform(random, 0, 2);
    /* The oldest frame stands for the several updates between it and the next. */
    self->frames[1].time = (gint64)(-interval * MILLISECONDS_PER_MINUTE);
    self->frames[0].time =
        self->frames[1].time - (gint64)(update_interval * MILLISECONDS_PER_MINUTE);
}

static canvas *draw_landscape(const sky *above, const terrain *ground, int size, float minutes)
{
    canvas *scene = canvas_new(size);
    sky_draw(above, minutes, scene);
    terrain_draw(ground, minutes, scene);
    return scene;
}

/* A few widely spaced frames stand for the dozens that a real background has seen. */
static void render_history(clip *self, const sky *above, const terrain *ground, GRand *random)
{
    bool is_new = random_chance(random, 0.15F);
    int count = is_new ? 1 + random_index(random, 3) : MAX_HISTORY_FRAMES - random_index(random, 2);
    float spacing = random_uniform(random, 1, is_new ? 2 : 3.5F);
    for (int i = count; i > 0; i--) {
        float minutes = self->frames[0].minutes - (float)i * spacing;
        g_autoptr(canvas) scene = draw_landscape(above, ground, self->geometry.size, minutes);
        g_autoptr(image) frame = clip_capture(self, scene, minutes, random);
        g_autoptr(background_difference) difference =
            background_compare_aligned(self->history, frame, &(struct alignment){0});
        background_update(self->history, difference, (gint64)(minutes * MILLISECONDS_PER_MINUTE),
                          NULL);
    }
    if (is_new)
        return;
    /* A mature background has forgotten its initial variation, and blends frames in slowly. */
    float factor = random_uniform(random, 0.55F, 1.1F);
    for (int i = 0; i < self->history->width * self->history->height; i++)
        self->history->variation[i] = (guint16)((float)self->history->variation[i] * factor);
    self->history->update_count += random_index(random, 20);
}

/* A single-image model sees whole frames, reduced: a wider angle, and nearly always the horizon. */
static void widen_view(struct view_geometry *geometry, GRand *random)
{
    geometry->focal_length *= random_uniform(random, 0.45F, 1);
    if (random_chance(random, 0.5F))
        geometry->horizon = random_uniform(random, 0.2F, 0.9F) * (float)geometry->size;
}

static void render_frames(clip *self, GRand *random)
{
    const texture_library *textures = self->textures;
    g_autoptr(terrain) ground = terrain_new(&self->geometry, textures, random);
    g_autoptr(sky) above = sky_new(&self->geometry, textures, random);
    self->sensor = sensor_new(random, self->geometry.is_night);
    distractors_add_structures(self->foreground, &self->geometry, random);
    guint structure_count = self->foreground->len;
    distractors_add_objects(self->foreground, &self->geometry, random);
    distractors_add_lens_artifacts(self->foreground, &self->geometry, random);

    if (!clip_is_still(self)) {
        choose_frame_times(self, random);
        render_history(self, above, ground, random);
    }
    for (int i = clip_is_still(self) ? LAST_FRAME : 0; i < CLIP_FRAME_COUNT; i++)
        self->frames[i].scene =
            draw_landscape(above, ground, self->geometry.size, self->frames[i].minutes);
    if (structure_count)
        mark_foreground(self, random);
}

clip *clip_render(const texture_library *textures, int size, GRand *random)
{
    clip *self = clip_new(textures, size, background_new(size, size));
    choose_view(&self->geometry, random);
    render_frames(self, random);
    return self;
}

clip *clip_render_still(const texture_library *textures, int size, GRand *random)
{
    clip *self = clip_new(textures, size, NULL);
    choose_view(&self->geometry, random);
    widen_view(&self->geometry, random);
    render_frames(self, random);
    return self;
}
