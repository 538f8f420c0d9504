/*
 * The parser of YOLO label text, for dataset import and for replay. It has no state, so any thread
 * may call it.
 */
#pragma once

#include "base/error.h"
#include "vision/box.h"

/* Coordinates are fractions of the image's width and height. */
struct yolo_row {
    int line; /* 1-based */
    int class_id;
    struct box box;  /* for a polygon row, its enclosing box */
    GArray *polygon; /* floats x, y, x, y...; NULL for a box row */
};

/*
 * Returns an array of struct yolo_row, which owns the polygons. On a malformed row, returns NULL
 * and sets *error_line.
 */
GArray *yolo_parse_rows(const char *text, int *error_line, GError **error);

/* The same, but a row may have `keypoint_value_count` values after its box, which are ignored. */
GArray *yolo_parse_pose_rows(const char *text, int keypoint_value_count, int *error_line,
                             GError **error);
