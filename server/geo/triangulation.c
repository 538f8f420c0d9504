#include "geo/triangulation.h"

#include <math.h>

constexpr double EQUATORIAL_RADIUS_METERS = 6378137;
constexpr double ECCENTRICITY_SQUARED = 6.69437999014e-3;
constexpr double RADIANS_PER_DEGREE = G_PI / 180;

/* Cameras on one mast cross their bearings at the mast, whatever they see. */
constexpr double MIN_BASELINE_METERS = 100;
constexpr double MIN_RANGE_METERS = 10;
constexpr double MAX_RANGE_METERS = 100000;
constexpr double MIN_CROSSING_DEGREES = 10;
/* Above this relative range error, the far end of the confidence region is nearly unbounded. */
constexpr double MAX_RANGE_ERROR = 2.0 / 3;
/* A line with a larger residual than either limit points at something else. */
constexpr double MAX_RESIDUAL_SIGMAS = 3;
constexpr double MAX_RESIDUAL_DEGREES = 3;
/* sqrt(-2 ln 0.05): the semi-axes of a bivariate normal's 95% ellipse, in standard deviations. */
constexpr double CONFIDENCE_SIGMAS = 2.448;

enum { ITERATION_COUNT = 8 };

struct vector {
    double x, y, z;
};

/* A point on the ellipsoid and its horizontal unit vectors, in earth-centered meters. */
struct local_frame {
    struct vector origin, east, north;
};

/* The normal equations of the linearized problem, for a step east and north in meters. */
struct normal_equations {
    double east_east, east_north, north_north;
    double east_residual, north_residual;
    double chi_squared;
    bool is_consistent; /* every line's range and residual are within the limits */
};

static double dot_product(struct vector a, struct vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static struct vector add_scaled(struct vector a, double factor, struct vector b)
{
    return (struct vector){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static struct vector get_horizontal_vector(const struct local_frame *frame, double east,
                                           double north)
{
    return add_scaled(add_scaled((struct vector){0}, east, frame->east), north, frame->north);
}

static struct local_frame get_local_frame(struct geo_point point)
{
    double latitude = point.latitude * RADIANS_PER_DEGREE;
    double longitude = point.longitude * RADIANS_PER_DEGREE;
    double sin_lat = sin(latitude), cos_lat = cos(latitude);
    double sin_lon = sin(longitude), cos_lon = cos(longitude);
    double radius = EQUATORIAL_RADIUS_METERS / sqrt(1 - ECCENTRICITY_SQUARED * sin_lat * sin_lat);
    return (struct local_frame){
        .origin = {radius * cos_lat * cos_lon, radius * cos_lat * sin_lon,
                   radius * (1 - ECCENTRICITY_SQUARED) * sin_lat},
        .east = {-sin_lon, cos_lon, 0},
        .north = {-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat},
    };
}

/* Exact for a point on the ellipsoid, which each iteration approaches. */
static struct geo_point convert_to_geo_point(struct vector point)
{
    double latitude = atan2(point.z, (1 - ECCENTRICITY_SQUARED) * hypot(point.x, point.y));
    return (struct geo_point){latitude / RADIANS_PER_DEGREE,
                              atan2(point.y, point.x) / RADIANS_PER_DEGREE};
}

/*
 * Intersects line `a` with the vertical plane of line `b`. Returns the relative range error that
 * two standard deviations of the crossing angle cause, or infinity if the pair gives no position.
 */
static double intersect_pair(const struct bearing_line *a, const struct bearing_line *b,
                             struct geo_point *intersection)
{
    struct local_frame frame_a = get_local_frame(a->origin), frame_b = get_local_frame(b->origin);
    double angle_a = a->bearing * RADIANS_PER_DEGREE, angle_b = b->bearing * RADIANS_PER_DEGREE;
    struct vector direction_a = get_horizontal_vector(&frame_a, sin(angle_a), cos(angle_a));
    struct vector normal_b = get_horizontal_vector(&frame_b, cos(angle_b), -sin(angle_b));
    struct vector baseline = add_scaled(frame_b.origin, -1, frame_a.origin);
    double crossing_sine = dot_product(normal_b, direction_a);
    if (sqrt(dot_product(baseline, baseline)) < MIN_BASELINE_METERS ||
        fabs(crossing_sine) < sin(MIN_CROSSING_DEGREES * RADIANS_PER_DEGREE))
        return INFINITY;
    double range = dot_product(normal_b, baseline) / crossing_sine;
    if (range < MIN_RANGE_METERS || range > MAX_RANGE_METERS)
        return INFINITY;
    *intersection = convert_to_geo_point(add_scaled(frame_a.origin, range, direction_a));
    return 2 * hypot(a->sigma, b->sigma) * RADIANS_PER_DEGREE / fabs(crossing_sine);
}

/* The intersection with the least relative range error, which is returned. */
static double intersect_best_pair(const struct bearing_line *lines, gsize count,
                                  struct geo_point *best)
{
    double least_error = INFINITY;
    for (gsize i = 0; i < count; i++) {
        for (gsize j = i + 1; j < count; j++) {
            struct geo_point intersection = {0};
            double range_error = intersect_pair(&lines[i], &lines[j], &intersection);
            if (range_error < least_error) {
                least_error = range_error;
                *best = intersection;
            }
        }
    }
    return least_error;
}

static void add_line(struct normal_equations *equations, const struct bearing_line *line,
                     const struct local_frame *target)
{
    struct local_frame camera = get_local_frame(line->origin);
    struct vector offset = add_scaled(target->origin, -1, camera.origin);
    double east = dot_product(offset, camera.east), north = dot_product(offset, camera.north);
    double range = sqrt(dot_product(offset, offset));
    double residual = remainder(line->bearing - atan2(east, north) / RADIANS_PER_DEGREE, 360);
    equations->is_consistent &=
        range >= MIN_RANGE_METERS && range <= MAX_RANGE_METERS &&
        fabs(residual) <= MIN(MAX_RESIDUAL_SIGMAS * line->sigma, MAX_RESIDUAL_DEGREES);

    /* The bearing's gradient with respect to the target, in standard deviations per meter. */
    double scale = 1 / ((east * east + north * north) * line->sigma * RADIANS_PER_DEGREE);
    struct vector gradient = get_horizontal_vector(&camera, north * scale, -east * scale);
    double by_east = dot_product(gradient, target->east);
    double by_north = dot_product(gradient, target->north);
    double standardized = residual / line->sigma;
    equations->east_east += by_east * by_east;
    equations->east_north += by_east * by_north;
    equations->north_north += by_north * by_north;
    equations->east_residual += by_east * standardized;
    equations->north_residual += by_north * standardized;
    equations->chi_squared += standardized * standardized;
}

static struct normal_equations build_equations(const struct bearing_line *lines, gsize count,
                                               const struct local_frame *target)
{
    struct normal_equations equations = {.is_consistent = true};
    for (gsize i = 0; i < count; i++)
        add_line(&equations, &lines[i], target);
    return equations;
}

/* One Gauss-Newton step. */
static struct geo_point refine_point(const struct bearing_line *lines, gsize count,
                                     struct geo_point point)
{
    struct local_frame target = get_local_frame(point);
    struct normal_equations e = build_equations(lines, count, &target);
    double determinant = e.east_east * e.north_north - e.east_north * e.east_north;
    double east = (e.north_north * e.east_residual - e.east_north * e.north_residual) / determinant;
    double north = (e.east_east * e.north_residual - e.east_north * e.east_residual) / determinant;
    struct vector step = get_horizontal_vector(&target, east, north);
    return convert_to_geo_point(add_scaled(target.origin, 1, step));
}

/* The position's standard deviation along the major axis of its error ellipse, in meters. */
static double get_major_sigma(const struct normal_equations *e)
{
    double mean = (e->east_east + e->north_north) / 2;
    double least_eigenvalue = mean - hypot((e->east_east - e->north_north) / 2, e->east_north);
    return 1 / sqrt(least_eigenvalue);
}

bool triangulate_bearings(const struct bearing_line *lines, gsize count,
                          struct position_estimate *estimate)
{
    struct geo_point point = {0};
    double range_error = intersect_best_pair(lines, count, &point);
    if (range_error > MAX_RANGE_ERROR)
        return false;
    for (int i = 0; i < ITERATION_COUNT; i++)
        point = refine_point(lines, count, point);

    struct local_frame target = get_local_frame(point);
    struct normal_equations equations = build_equations(lines, count, &target);
    /* Lines that disagree by more than their sigmas show that those are too small. */
    double misfit = count > 2 ? sqrt(equations.chi_squared / (double)(count - 2)) : 1;
    /* Range grows as 1 / crossing angle, so the true region extends beyond the linearized one. */
    double nonlinearity = 1 / (1 - range_error);
    double radius = CONFIDENCE_SIGMAS * get_major_sigma(&equations) * MAX(misfit, 1) * nonlinearity;
    if (!equations.is_consistent || !isfinite(radius))
        return false;
    *estimate = (struct position_estimate){point, radius};
    return true;
}
