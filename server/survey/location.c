#include "survey/location.h"

#include <math.h>

static const double RADIANS_PER_DEGREE = G_PI / 180;

/* Of the 36 x 24 mm frame that equivalent focal lengths refer to. */
static const double FRAME_WIDTH_MM = 36, FRAME_DIAGONAL_MM = 43.27;
/* The wide camera of most drones. */
static const double DEFAULT_FOCAL_LENGTH_MM = 24;

/* Nearer to the horizon, a small error in the angle or the terrain moves the point without bound.
 */
static const double MIN_DEPRESSION_DEGREES = 5;
static const double MIN_HEIGHT_METERS = 2, MAX_HEIGHT_METERS = 10000;
static const double GPS_ERROR_METERS = 3;
static const double ANGLE_ERROR_DEGREES = 2, ANGLE_ERROR_WITHOUT_FOCAL_LENGTH_DEGREES = 6;

const char *location_kind_get_name(enum location_kind kind)
{
    static const char *const names[] = {"none", "camera", "ground"};
    return names[kind];
}

/* The length of one degree in each direction, from the radii of curvature of WGS 84. */
static struct displacement get_meters_per_degree(double latitude)
{
    const double equatorial_radius = 6378137, eccentricity_squared = 6.69437999e-3;
    double angle = latitude * RADIANS_PER_DEGREE;
    double factor = 1 - eccentricity_squared * pow(sin(angle), 2);
    double normal_radius = equatorial_radius / sqrt(factor);
    double meridian_radius = normal_radius * (1 - eccentricity_squared) / factor;
    return (struct displacement){normal_radius * cos(angle) * RADIANS_PER_DEGREE,
                                 meridian_radius * RADIANS_PER_DEGREE};
}

struct displacement get_displacement(struct geo_point origin, struct geo_point point)
{
    struct displacement scale = get_meters_per_degree(origin.latitude);
    return (struct displacement){remainder(point.longitude - origin.longitude, 360) * scale.east,
                                 (point.latitude - origin.latitude) * scale.north};
}

double get_distance_meters(struct geo_point a, struct geo_point b)
{
    struct displacement displacement = get_displacement(a, b);
    return hypot(displacement.east, displacement.north);
}

static struct geo_point displace_point(struct geo_point origin, struct displacement displacement)
{
    struct displacement scale = get_meters_per_degree(origin.latitude);
    return (struct geo_point){CLAMP(origin.latitude + displacement.north / scale.north, -90, 90),
                              remainder(origin.longitude + displacement.east / scale.east, 360)};
}

/* An equivalent length refers to the diagonal, but a format wider than 3:2 is a crop of one. */
static double get_focal_length_pixels(const struct camera_pose *pose, int width, int height)
{
    double length = isnan(pose->focal_length_mm) ? DEFAULT_FOCAL_LENGTH_MM : pose->focal_length_mm;
    return length *
           fmax(hypot(width, height) / FRAME_DIAGONAL_MM, MAX(width, height) / FRAME_WIDTH_MM);
}

struct ray {
    double east, north, down; /* a unit vector */
};

/* `x` and `y` are from the image's center, rightward and downward, in focal lengths. */
static struct ray compute_ray(const struct camera_pose *pose, double x, double y)
{
    double roll = isnan(pose->roll) ? 0 : pose->roll * RADIANS_PER_DEGREE;
    double pitch = pose->pitch * RADIANS_PER_DEGREE, yaw = pose->yaw * RADIANS_PER_DEGREE;
    double right = x * cos(roll) - y * sin(roll);
    double below = x * sin(roll) + y * cos(roll);
    double forward = cos(pitch) + below * sin(pitch);
    double down = below * cos(pitch) - sin(pitch);
    double length = sqrt(1 + x * x + y * y);
    return (struct ray){(forward * sin(yaw) + right * cos(yaw)) / length,
                        (forward * cos(yaw) - right * sin(yaw)) / length, down / length};
}

struct location locate_box(const struct camera_pose *pose, struct box box, int width, int height)
{
    if (!pose_has_position(pose))
        return (struct location){.kind = LOCATION_NONE};
    struct location camera = {.kind = LOCATION_CAMERA, .point = pose->position};
    bool has_height =
        pose->height_meters >= MIN_HEIGHT_METERS && pose->height_meters <= MAX_HEIGHT_METERS;
    if (!has_height || isnan(pose->yaw) || isnan(pose->pitch))
        return camera;

    /* A fire meets the ground at its box's center from above, and at its bottom from the side. */
    double x = (box.x_min + box.x_max) / 2;
    double y = box.y_min + box_height(box) * (1 + fabs(cos(pose->pitch * RADIANS_PER_DEGREE))) / 2;
    double focal_length = get_focal_length_pixels(pose, width, height);
    struct ray ray =
        compute_ray(pose, (x - width / 2.0) / focal_length, (y - height / 2.0) / focal_length);
    if (!(ray.down >= sin(MIN_DEPRESSION_DEGREES * RADIANS_PER_DEGREE)))
        return camera;

    double range = pose->height_meters / ray.down;
    double error_degrees = isnan(pose->focal_length_mm) ? ANGLE_ERROR_WITHOUT_FOCAL_LENGTH_DEGREES
                                                        : ANGLE_ERROR_DEGREES;
    double error_meters = GPS_ERROR_METERS + range * error_degrees * RADIANS_PER_DEGREE / ray.down;
    double extent_meters = range * box_width(box) / 2 / focal_length;
    struct displacement offset = {range * ray.east, range * ray.north};
    return (struct location){LOCATION_GROUND, displace_point(pose->position, offset),
                             error_meters + extent_meters};
}
