/*
 * Estimates a position from bearings, on the WGS 84 ellipsoid. The computation uses earth-centered
 * coordinates, so the antimeridian and the poles are not special cases. Angles are in degrees.
 * The functions are pure; any thread may call them.
 */
#pragma once

#include <glib.h>

struct geo_point {
    double latitude, longitude;
};

struct bearing_line {
    struct geo_point origin;
    double bearing; /* clockwise from true north */
    double sigma;   /* the standard deviation of `bearing` */
};

struct position_estimate {
    struct geo_point point;
    double radius_meters; /* contains the true position with a probability of at least 95% */
};

/*
 * The weighted least-squares position. False unless two of the lines cross at a sufficient angle,
 * and every line passes through the position, in front of its origin and within visual range.
 */
bool triangulate_bearings(const struct bearing_line *lines, gsize count,
                          struct position_estimate *estimate);
