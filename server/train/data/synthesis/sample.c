#include "train/data/synthesis/sample.h"

#include "models/model.h"
#include "train/data/synthesis/plume.h"
#include "train/data/synthesis/visibility.h"

enum { MAX_ATTEMPTS = 3, MAX_STILL_ATTEMPTS = 6 };

/* The youngest plumes show only as a change, so those of a still are larger. */
static const float STILL_PLUME_SCALE = 1.3F;

/* What is added to a clip's frames. */
struct additions {
    bool has_smoke, has_cloud;
    struct plume smoke, cloud;
    GArray *flames; /* of struct stroke */
};

static canvas *draw_frame(const clip *source, int index, const struct additions *added,
                          GRand *random)
{
    float minutes = source->frames[index].minutes;
    canvas *scene = canvas_copy(source->frames[index].scene);
    if (added->has_smoke) {
        plume_draw(&added->smoke, minutes, scene);
        strokes_draw(added->flames, minutes, random, scene);
    }
    return scene;
}

/* Returns the last frame's scene with a visible plume, which it labels; or NULL. */
static canvas *add_smoke(const clip *source, struct additions *added, GRand *random,
                         struct synthetic_sample *sample)
{
    bool is_night = source->geometry.is_night, is_still = clip_is_still(source);
    for (int attempt = 0; attempt < (is_still ? MAX_STILL_ATTEMPTS : MAX_ATTEMPTS); attempt++) {
        added->has_smoke = plume_choose_smoke(&added->smoke, &source->geometry, source->textures,
                                              is_still ? STILL_PLUME_SCALE : 1, random);
        if (!added->has_smoke)
            continue;
        g_array_set_size(added->flames, 0);
        /* A single-image model has a class for flames, which these would contradict. */
        if (!is_still && random_chance(random, is_night ? 0.85F : 0.06F))
            plume_add_flames(&added->smoke, random, added->flames);
        g_autoptr(canvas) scene = draw_frame(source, LAST_FRAME, added, random);
        if (!label_visible_plume(source, scene, sample))
            continue;
        sample->kind = is_night ? SYNTHETIC_FIRE : SYNTHETIC_SMOKE;
        return g_steal_pointer(&scene);
    }
    added->has_smoke = false;
    return NULL;
}

static image *capture_frame(const clip *source, int index, const struct additions *added,
                            canvas *scene, GRand *random)
{
    if (added->has_cloud)
        plume_draw(&added->cloud, source->frames[index].minutes, scene);
    return clip_capture(source, scene, source->frames[index].minutes, random);
}

/* The clip's history, after the frames before the last. */
static background *update_history(const clip *source, const struct additions *added,
                                  const struct synthetic_sample *sample, GRand *random)
{
    /* The server may have tracked the plume in the earlier frames, or something that is not one. */
    g_autoptr(GArray) tracked = g_array_new(FALSE, FALSE, sizeof(struct box));
    float scale = 1 / (float)source->geometry.size;
    struct box box = box_scale(sample->box, scale, scale);
    if (!added->has_smoke) {
        float x = random_uniform(random, 0, 1), y = random_uniform(random, 0, 1);
        float width = random_log_uniform(random, 0.03F, 0.4F);
        float height = width * random_uniform(random, 0.2F, 1);
        box = (struct box){x - width, y - height, x + width, y + height};
    }
    if (random_chance(random, 0.35F))
        g_array_append_val(tracked, box);

    background *history = background_copy(source->history);
    for (int i = 0; i < LAST_FRAME; i++) {
        g_autoptr(canvas) scene = draw_frame(source, i, added, random);
        g_autoptr(image) frame = capture_frame(source, i, added, scene, random);
        g_autoptr(background_difference) difference =
            background_compare_aligned(history, frame, &source->frames[i].alignment);
        background_update(history, difference, source->frames[i].time, tracked);
    }
    return history;
}

/* A frame whose height is not a multiple of the network's stride is padded below, as here. */
static void pad_last_rows(struct synthetic_sample *sample, float *background_values, GRand *random)
{
    enum { MAX_PADDING = 24 };
    int size = sample->frame->width,
        padding = BACKGROUND_STRIDE * random_index(random, MAX_PADDING / 2);
    if (sample->box.y_max > (float)(size - padding))
        return;
    gsize kept = (gsize)(size - padding) * size, padded = (gsize)padding * size;
    memset(sample->frame->pixels + 3 * kept, PADDING_GRAY, 3 * padded);
    gsize reduction = (gsize)BACKGROUND_STRIDE * BACKGROUND_STRIDE;
    memset(background_values + kept / reduction * BACKGROUND_CHANNELS, 0,
           padded / reduction * BACKGROUND_CHANNELS * sizeof *background_values);
}

struct synthetic_sample synthesize_sample(const clip *source, float smoke_fraction, GRand *random,
                                          float *background_values)
{
    int size = source->geometry.size, cells = size / SYNTHETIC_MASK_STRIDE;
    struct synthetic_sample sample = {.mask = mask_new(cells, cells, MASK_BACKGROUND)};
    g_autoptr(GArray) flames = g_array_new(FALSE, FALSE, sizeof(struct stroke));
    struct additions added = {.flames = flames};
    /* In a single image, a distant glow is not distinguishable from a lamp. */
    bool is_detectable = !clip_is_still(source) || !source->geometry.is_night;
    bool is_attempted = random_chance(random, smoke_fraction) && is_detectable;
    g_autoptr(canvas) scene = is_attempted ? add_smoke(source, &added, random, &sample) : NULL;
    if (!scene)
        scene = draw_frame(source, LAST_FRAME, &added, random);
    added.has_cloud = random_chance(random, added.has_smoke ? 0.08F : 0.5F) &&
                      plume_choose_cloud(&added.cloud, &source->geometry, source->textures, random);
    if (clip_is_still(source)) {
        sample.frame = capture_frame(source, LAST_FRAME, &added, scene, random);
        return sample;
    }

    g_autoptr(background) history = update_history(source, &added, &sample, random);
    sample.frame = capture_frame(source, LAST_FRAME, &added, scene, random);
    g_autoptr(background_difference) difference =
        background_compare_aligned(history, sample.frame, &source->frames[LAST_FRAME].alignment);
    background_write_input(history, difference, background_values);
    if (random_chance(random, 0.08F))
        pad_last_rows(&sample, background_values, random);
    return sample;
}
