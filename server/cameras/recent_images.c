#include "cameras/recent_images.h"

#include "base/times.h"

enum {
    PRECEDING_IMAGE_COUNT = 3,
    /* Frames that miss the smoke while it is being confirmed displace some. */
    MAX_IMAGES_PER_SCENE = PRECEDING_IMAGE_COUNT + 2,
    MAX_TOTAL_BYTES = 16 << 20,
    MIN_SPACING_MS = 2 * MILLISECONDS,
    MAX_AGE_MS = 6 * 3600 * MILLISECONDS,
};

static void clear_image(void *recent)
{
    g_bytes_unref(((struct recent_image *)recent)->file);
}

GArray *recent_images_new(void)
{
    GArray *images = g_array_new(FALSE, FALSE, sizeof(struct recent_image));
    g_array_set_clear_func(images, clear_image);
    return images;
}

void recent_images_add(GArray *images, struct recent_image added)
{
    for (guint i = 0; i < images->len; i++) {
        const struct recent_image *other = &g_array_index(images, struct recent_image, i);
        if (scene_equal(&other->scene, &added.scene) &&
            ABS(added.time - other->time) < MIN_SPACING_MS)
            return;
    }
    g_bytes_ref(added.file);
    g_array_append_val(images, added);

    gsize total_bytes = 0;
    int scene_count = 0;
    for (guint i = images->len; i-- > 0;) {
        const struct recent_image *other = &g_array_index(images, struct recent_image, i);
        scene_count += scene_equal(&other->scene, &added.scene);
        bool is_surplus =
            scene_equal(&other->scene, &added.scene) && scene_count > MAX_IMAGES_PER_SCENE;
        total_bytes += is_surplus ? 0 : g_bytes_get_size(other->file);
        if (is_surplus || total_bytes > MAX_TOTAL_BYTES)
            g_array_remove_index(images, i);
    }
}

GArray *recent_images_find_preceding(const GArray *images, const struct scene *scene, gint64 time)
{
    GArray *preceding = recent_images_new();
    for (guint i = images->len; i-- > 0 && preceding->len < PRECEDING_IMAGE_COUNT;) {
        struct recent_image recent = g_array_index(images, struct recent_image, i);
        if (scene_equal(&recent.scene, scene) && recent.time < time &&
            time - recent.time <= MAX_AGE_MS) {
            g_bytes_ref(recent.file);
            g_array_append_val(preceding, recent);
        }
    }
    return preceding;
}

json_t *recent_image_to_json(const struct recent_image *recent)
{
    return json_pack("{s:o, s:i, s:i}", "time", json_time(recent->time), "width", recent->width,
                     "height", recent->height);
}
