/* From a box in an image to a position on the map. Pure functions, for any thread. */
#pragma once

#include "survey/pose.h"
#include "vision/box.h"

enum location_kind {
    LOCATION_NONE,
    LOCATION_CAMERA, /* the aircraft's position; the fire is somewhere in its view */
    LOCATION_GROUND, /* projected onto level ground at the height of the takeoff point */
};

struct location {
    enum location_kind kind;
    struct geo_point point;
    double radius_meters; /* LOCATION_GROUND only: the box's extent plus the estimated error */
};

/* `box` is in the pixels of an upright image of `width` x `height`. */
struct location locate_box(const struct camera_pose *pose, struct box box, int width, int height);

/* "none", "camera" or "ground". */
const char *location_kind_get_name(enum location_kind kind);

struct displacement {
    double east, north; /* in meters */
};

/* On the tangent plane at `origin`, so it is accurate only over tens of kilometers. */
struct displacement get_displacement(struct geo_point origin, struct geo_point point);
double get_distance_meters(struct geo_point a, struct geo_point b);
