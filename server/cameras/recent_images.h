/*
 * A camera's latest clear frames, in memory. When an alert opens, those from before its first
 * observation show the scene before the smoke. The caller serializes access.
 */
#pragma once

#include "cameras/observation.h"

struct recent_image {
    struct scene scene;
    gint64 time;
    int width, height;
    GBytes *file;
};

/* Returns an empty array of struct recent_image, which owns a reference to each file. */
GArray *recent_images_new(void);

/* Takes a new reference to the file, unless the scene has another image from just before. */
void recent_images_add(GArray *images, struct recent_image added);

/* Returns a few of the scene's latest images from shortly before `time`, in a new array. */
GArray *recent_images_find_preceding(const GArray *images, const struct scene *scene, gint64 time);

/* The API's PrecedingFrame, without `image`. */
json_t *recent_image_to_json(const struct recent_image *recent);
