/*
 * Where a camera was and where it pointed, from a photo's metadata or a video's DJI subtitles.
 * Stateless; any thread may call these functions.
 */
#pragma once

#include "geo/triangulation.h"

/* Angles are in degrees. A number that the source does not give is NAN. */
struct camera_pose {
    struct geo_point position;
    double height_meters; /* above the takeoff point */
    double yaw;           /* clockwise from north */
    double pitch;         /* 0 is the horizon, and -90 is straight down */
    double roll;
    double focal_length_mm; /* the 35 mm equivalent, including any digital zoom */
};

struct camera_pose pose_get_unknown(void);

/* False for a missing or out-of-range position, and for 0,0, which receivers log without a fix. */
bool pose_has_position(const struct camera_pose *pose);

/* From the EXIF and XMP of a JPEG, PNG, WebP or TIFF. Malformed metadata counts as missing. */
struct camera_pose pose_read_from_photo(GBytes *file);

/* One subtitle. */
struct timed_pose {
    double start_seconds, end_seconds;
    struct camera_pose pose;
};

/* Returns the struct timed_poses that have a position, in order of time. The caller owns them. */
GArray *pose_parse_subtitles(GBytes *file);

/* That of the nearest subtitle, or unknown if none is within a second or two of `seconds`. */
struct camera_pose pose_find_at_time(const GArray *timed_poses, double seconds);
