/* Estimates where the ground is in a real view, so that plumes start on it. Pure functions. */
#pragma once

#include "train/data/synthesis/geometry.h"

struct skyline_column {
    int ground_row;     /* the first */
    bool has_structure; /* a mast, a building or a tree rises above the skyline, and hides smoke */
};

/* A whole frame's estimate, in its pixels. Free it with g_free(). */
typedef struct skyline {
    float horizon; /* the row of a level ray; negative in a view without sky */
    struct color airlight, haze;
    bool is_night;
    int width;
    struct skyline_column columns[]; /* [width] */
} skyline;

/* `frames` are at least one, of one view and one size, and some minutes apart at most. */
skyline *skyline_estimate(const image *const *frames, guint frame_count);

/* Fills `geometry`, whose arrays exist, for the square whose corner is at (x, y) in the frame. */
void skyline_write_geometry(const skyline *self, int x, int y, struct view_geometry *geometry);
