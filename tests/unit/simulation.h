/*
 * A simulated camera for tests of the frame pipeline. It draws seeded landscapes, and its scripted
 * detector reports exactly the plumes that were drawn.
 */
#pragma once

#include "cameras/camera.h"

enum { SIMULATED_WIDTH = 192, SIMULATED_HEIGHT = 144, MAX_PLUMES = 2 };

enum lighting { LIGHTING_DAY, LIGHTING_NIGHT, LIGHTING_FOG };

struct shot {
    guint32 landscape; /* a seed */
    guint32 noise;     /* a seed: equal shots give equal pixels */
    int pan;           /* in pixels */
    enum lighting lighting;
    int clock; /* unless 0, drawn as an overlay in the top left corner */
    int plume_count;
    struct box plumes[MAX_PLUMES]; /* in pixels */
};

struct scripted_detector {
    struct frame_detector base;
    const struct shot *shot;
    float score, image_score;
};

static inline guint32 hash_coordinates(guint32 seed, int x, int y)
{
    guint32 hash = seed * 0x9E3779B1U ^ (guint32)x * 0x85EBCA77U ^ (guint32)y * 0xC2B2AE3DU;
    hash = (hash ^ hash >> 15) * 0x2C1B3C6DU;
    hash = (hash ^ hash >> 12) * 0x297A2D39U;
    return hash ^ hash >> 15;
}

static inline int compute_level(const struct shot *shot, int x, int y)
{
    if (shot->clock && y < 8 && x < 48)
        return (int)(hash_coordinates((guint32)shot->clock, x / 2, y / 2) % 2) * 255;
    int noise = (int)(hash_coordinates(shot->noise, x, y) % 9);
    if (shot->lighting != LIGHTING_DAY)
        return (shot->lighting == LIGHTING_NIGHT ? 4 : 170) + noise;
    if (y < SIMULATED_HEIGHT / 3)
        return 190 + noise;
    return 50 + (int)(hash_coordinates(shot->landscape, (x + shot->pan) / 6, y / 6) % 80) + noise;
}

static inline image *draw_shot(const struct shot *shot)
{
    image *pixels = image_new(SIMULATED_WIDTH, SIMULATED_HEIGHT);
    guint8 *rgb = pixels->pixels;
    for (int y = 0; y < SIMULATED_HEIGHT; y++)
        for (int x = 0; x < SIMULATED_WIDTH; x++, rgb += 3)
            rgb[0] = rgb[1] = rgb[2] = (guint8)compute_level(shot, x, y);
    for (int i = 0; i < shot->plume_count; i++) {
        struct box box = shot->plumes[i];
        for (gsize y = (gsize)box.y_min; y < (gsize)box.y_max; y++)
            memset(pixels->pixels + 3 * (y * SIMULATED_WIDTH + (gsize)box.x_min), 220,
                   3 * (gsize)box_width(box));
    }
    return pixels;
}

static inline detection_result *detect_scripted(const struct frame_detector *base,
                                                G_GNUC_UNUSED const image *pixels,
                                                G_GNUC_UNUSED const struct view_match *match,
                                                G_GNUC_UNUSED GError **error)
{
    const struct scripted_detector *detector = (const struct scripted_detector *)base;
    detection_result *result = g_new(detection_result, 1);
    *result = (detection_result){.width = SIMULATED_WIDTH,
                                 .height = SIMULATED_HEIGHT,
                                 .image_score = detector->image_score,
                                 .detections = g_array_new(FALSE, FALSE, sizeof(struct detection))};
    for (int i = 0; i < detector->shot->plume_count; i++) {
        struct detection detection = {.box = detector->shot->plumes[i], .score = detector->score};
        g_array_append_val(result->detections, detection);
    }
    return result;
}

/* Its default threshold is 0.3. */
static inline struct scripted_detector create_scripted_detector(void)
{
    static char *const classes[] = {"smoke", NULL};
    return (struct scripted_detector){.base = {.detect = detect_scripted,
                                               .classes = classes,
                                               .default_min_score = 0.3F,
                                               .request.version = "scripted:1"},
                                      .score = 0.6F,
                                      .image_score = 0.6F};
}

/* `frame` has the times and the view. Its file is a placeholder, since encoding is slow. */
static inline frame_result *process_shot(camera *cam, struct scripted_detector detector,
                                         const struct shot *shot, struct frame frame)
{
    g_autoptr(image) pixels = draw_shot(shot);
    g_autoptr(GBytes) file = g_bytes_new(&shot->noise, sizeof shot->noise);
    frame.pixels = pixels;
    frame.file = file;
    detector.shot = shot;
    return camera_process_frame(cam, &frame, &detector.base, NULL);
}

static inline camera_config *parse_config(const char *text)
{
    json_auto_t *json = json_loads(text, 0, NULL);
    return camera_config_parse(json, NULL);
}
