/*
 * Stills from real photos. If plumes were drawn only on rendered land, a model could learn to look
 * for faint smoke only there.
 */
#include "train/data/annotated_image.h"
#include "train/data/synthesis/clip.h"
#include "train/data/synthesis/skyline.h"

static image *crop_randomly(const image *photo, int size, GRand *random)
{
    float width = (float)photo->width * random_uniform(random, 0.6F, 1);
    float height = (float)photo->height * random_uniform(random, 0.7F, 1);
    struct region region = {.width = width, .height = height};
    region.x = random_uniform(random, 0, (float)photo->width - width);
    region.y = random_uniform(random, 0, (float)photo->height - height);
    image *crop = image_new(size, size);
    image_resample(photo, region, crop->pixels, size, size, size);
    annotated_image_flip(&(struct annotated_image){.image = crop}, random_chance(random, 0.5F),
                         false);
    return crop;
}

/* Photographers choose clear days. The haze is densest at the horizon, and even above it. */
static void add_haze(canvas *scene, struct view_geometry *geometry, GRand *random)
{
    float level = random_uniform(random, 0.6F, 0.9F);
    struct color haze = color_from_warmth(level, random_uniform(random, -0.2F, 0.02F));
    float opacity = random_uniform(random, 0, 0.75F);
    float fade_rows = (float)scene->size * random_log_uniform(random, 0.1F, 1.5F);
    for (int c = 0; c < 3; c++) {
        for (int y = 0; y < scene->size; y++) {
            float weight = opacity * expf(-MAX((float)y - geometry->horizon, 0) / fade_rows);
            float *row = scene->planes[c] + (gsize)y * scene->size;
            for (int x = 0; x < scene->size; x++)
                row[x] = interpolate_linear(row[x], haze.channels[c], weight);
        }
        /* A sunset or a deep blue sky would otherwise give its color to the smoke. */
        geometry->haze.channels[c] =
            interpolate_linear(geometry->haze.channels[c], haze.channels[c], 0.7F);
        geometry->airlight.channels[c] =
            interpolate_linear(geometry->airlight.channels[c], haze.channels[c], 0.7F);
    }
}

clip *clip_crop_photo(const texture_library *textures, int size, GRand *random)
{
    const GPtrArray *photos = textures->landscapes;
    g_autoptr(image) crop =
        crop_randomly(photos->pdata[random_index(random, (int)photos->len)], size, random);
    g_autofree skyline *view = skyline_estimate((const image *[]){crop}, 1);
    clip *self = clip_new(textures, size, NULL);
    skyline_write_geometry(view, 0, 0, &self->geometry);
    self->sensor = sensor_new(random, false);
    self->frames[LAST_FRAME].scene = canvas_from_image(crop);
    if (!view->is_night)
        add_haze(self->frames[LAST_FRAME].scene, &self->geometry, random);
    return self;
}
