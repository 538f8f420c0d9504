/*
 * Private to synthesis/: what a camera does to a scene. Shake and exposure changes are only those
 * that remain after a frame is aligned with its background.
 */
#pragma once

#include "train/data/synthesis/canvas.h"

/* The constants of one camera. All zero but `gain` and `saturation` leaves a canvas unchanged. */
struct sensor {
    float shake;   /* pixels */
    float shimmer; /* pixels: wind in vegetation, and turbulent air */
    float blur;    /* below 0 sharpens */
    struct color gain;
    float saturation, vignette;
    float exposure_error; /* the deviation of the gain, from frame to frame */
    float noise;
    int jpeg_quality; /* 0 for no compression */
};

struct sensor sensor_new(GRand *random, bool is_night);

/* `random` decides this frame's shake, exposure and noise. */
image *sensor_capture(const struct sensor *self, const canvas *scene, GRand *random);
