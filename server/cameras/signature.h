/*
 * A small summary of a frame's pixels. It tells whether the frame is dark or blank, whether it
 * repeats another, and whether it shows the same view. These functions have no state.
 */
#pragma once

#include "vision/box.h"

enum {
    EDGE_MAP_WIDTH = 96,
    EDGE_MAP_HEIGHT = 72,
    EDGE_BLOCK_SIZE = 12,
    EDGE_BLOCK_COLUMNS = EDGE_MAP_WIDTH / EDGE_BLOCK_SIZE,
    EDGE_BLOCK_ROWS = EDGE_MAP_HEIGHT / EDGE_BLOCK_SIZE,
    HASH_GRID_COLUMNS = 16,
    HASH_GRID_ROWS = 24,
};

/*
 * Compressed horizontal gradients of a thumbnail. They do not depend on exposure, and they omit a
 * level horizon, which all of a tower's views have in common.
 */
struct edge_map {
    gint8 values[EDGE_MAP_HEIGHT][EDGE_MAP_WIDTH];
    /* Blocks with a detection: smoke is no evidence for or against a view. */
    guint8 is_masked[EDGE_BLOCK_ROWS][EDGE_BLOCK_COLUMNS];
};

/* A hash of the exact pixels in each cell. */
struct hash_grid {
    guint32 cells[HASH_GRID_ROWS][HASH_GRID_COLUMNS];
};

struct signature {
    struct edge_map edges;
    struct hash_grid hashes;
    gint64 fingerprint; /* of all pixels; positive, and of 52 bits so that JSON keeps it exactly */
    int brightness;     /* the 90th percentile of luma, from 0 to 255 */
    bool is_blank;      /* uniform, apart from noise, shading and overlays */
};

void signature_compute(struct signature *signature, const image *pixels);

/* Edge maps with at least this similarity show one view. */
#define MIN_VIEW_SIMILARITY 0.35F

struct edge_match {
    float similarity;     /* the fraction of textured blocks that correlate */
    int shift_x, shift_y; /* of the content from the reference to the frame, in map cells */
};

/* Searches shifts of up to about 2% of the frame, which covers camera shake. */
struct edge_match edge_map_match(const struct edge_map *reference, const struct edge_map *frame);

/* Whether it has enough texture to be recognized. */
bool edge_map_is_textured(const struct edge_map *map);

/* Shifts `reference` onto `frame`, and mixes in `weight` of `frame`. */
void edge_map_blend(struct edge_map *reference, const struct edge_map *frame,
                    struct edge_match match, float weight);

/* Replaces the mask. `boxes` is an array of struct box, in fractions of the frame. */
void edge_map_set_mask(struct edge_map *map, const GArray *boxes);

/*
 * Whether the pixels are identical, apart from an overlay such as a clock near the top or bottom.
 * A change at the center of one of `boxes` (as above) is not an overlay.
 */
bool hash_grid_is_repeat(const struct hash_grid *previous, const struct hash_grid *current,
                         const GArray *boxes);
