/*
 * What one view of a fixed camera normally looks like: a running mean of its frames, and the usual
 * size of the deviation from that mean at each position. A camera model reads a frame's difference
 * from it as a second input. The server and the training synthesizer share this code.
 *
 * A background has half the resolution of the model's input and a fixed size, 10 bytes for each of
 * its pixels. It has no lock: one thread uses it at a time.
 */
#pragma once

#include "vision/background/alignment.h"
#include "vision/box.h"

enum {
    BACKGROUND_STRIDE = 2, /* model input pixels for each background pixel */
    /* The difference in R, G and B, the usual variation, and the previous update's difference. */
    BACKGROUND_CHANNELS = 5,
};

/* Frames that are closer in capture time than this to the last update do not change the state. */
enum { BACKGROUND_UPDATE_INTERVAL_MS = 40 * 1000 };

typedef struct background {
    int width, height;
    int update_count; /* 0 until the first frame */
    gint64 time;      /* the last update's capture time, in milliseconds */

    /* Fixed-point pixel levels, in units of 1 / BACKGROUND_LEVEL_SCALE. */
    guint16 *mean;      /* [H,W,3] */
    guint16 *variation; /* [H,W]: the mean absolute difference from `mean` */
    gint16 *previous;   /* [H,W]: the last update's difference, averaged over R, G and B */
} background;

enum { BACKGROUND_LEVEL_SCALE = 128 };

/* The sizes are the model input's, before padding. */
background *background_new(int input_width, int input_height);
background *background_copy(const background *source);
void background_free(background *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(background, background_free)

/* Parsing gives NULL for malformed bytes. */
GBytes *background_serialize(const background *self);
background *background_parse(GBytes *bytes);

/* Whether background_new() would give its size. */
bool background_has_input_size(const background *self, int input_width, int input_height);

/* Whether it has seen enough frames to know its variation. */
bool background_is_ready(const background *self);

/* One frame against a background, on the background's pixel grid. */
typedef struct background_difference {
    struct alignment alignment;
    float *frame;      /* [H,W,3] levels */
    float *difference; /* [H,W,3]: `frame` less the mean at the frame's exposure */
} background_difference;

void background_difference_free(background_difference *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(background_difference, background_difference_free)

/* Estimates shake and exposure first. NULL if `frame`, of any resolution, shows another view. */
background_difference *background_compare(const background *self, const image *frame);

/* The same for a frame whose alignment is known. */
background_difference *background_compare_aligned(const background *self, const image *frame,
                                                  const struct alignment *alignment);

/* A camera model's second input, at the background's size and in the frame's coordinates. */
typedef struct background_input {
    int width, height;
    float values[]; /* [H,W,BACKGROUND_CHANNELS] */
} background_input;

#define BACKGROUND_INPUT_NAME "background"

/* The values are left unset. */
background_input *background_input_new(const background *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(background_input, g_free)

/* Fills `values` as struct background_input describes. What shake has moved in reads as 0. */
void background_write_input(const background *self, const background_difference *difference,
                            float *values);

/*
 * Blends the compared frame into the state, unless `time` is within the update interval of the last
 * update or before it. Unusual pixels inside `tracked_boxes` (struct box, in fractions of the
 * frame; may be NULL) are blended far more slowly, so that a plume stays visible.
 */
void background_update(background *self, const background_difference *difference, gint64 time,
                       const GArray *tracked_boxes);
