/* Triangulation and grouping, against Vincenty's direct solution for geodesics on WGS 84. */
#include "geo/incident.h"
#include "unit.h"

static const double RADIANS = G_PI / 180;
static const struct geo_point TARGETS[] = {
    {37.4, -122.1}, {0, 0}, {-16.8, 179.999}, {65.9, -179.98}, {-42.9, 147.2}, {89.9, 30},
};

/* The line from a camera at `range` meters and `azimuth` degrees from `target`, back to it. */
static struct bearing_line create_line(struct geo_point target, double azimuth, double range)
{
    const double flattening = 1 / 298.257223563, major = 6378137, minor = major * (1 - flattening);
    double reduced = atan((1 - flattening) * tan(target.latitude * RADIANS));
    double sin_u = sin(reduced), cos_u = cos(reduced);
    double sin_start = sin(azimuth * RADIANS), cos_start = cos(azimuth * RADIANS);
    double start_arc = atan2(tan(reduced), cos_start), sin_alpha = cos_u * sin_start;
    double cos2_alpha = 1 - sin_alpha * sin_alpha;
    double u2 = cos2_alpha * (major * major - minor * minor) / (minor * minor);
    double base_arc = range / (minor * (1 + u2 / 4 - 3 * u2 * u2 / 64)), arc = base_arc;
    for (int i = 0; i < 5; i++)
        arc = base_arc + (u2 / 4 - u2 * u2 / 8) * sin(arc) * cos(2 * start_arc + arc);
    double x = sin_u * sin(arc) - cos_u * cos(arc) * cos_start;
    double latitude = atan2(sin_u * cos(arc) + cos_u * sin(arc) * cos_start,
                            (1 - flattening) * hypot(sin_alpha, x));
    double lambda = atan2(sin(arc) * sin_start, cos_u * cos(arc) - sin_u * sin(arc) * cos_start);
    double c = flattening / 4 * cos2_alpha;
    lambda -= (1 - c) * flattening * sin_alpha * (arc + c * sin(arc) * cos(2 * start_arc + arc));
    return (struct bearing_line){
        .origin = {latitude / RADIANS, remainder(target.longitude + lambda / RADIANS, 360)},
        .bearing = fmod(atan2(sin_alpha, -x) / RADIANS + 180, 360),
        .sigma = 1,
    };
}

static double get_distance_meters(struct geo_point a, struct geo_point b)
{
    double haversine = pow(sin((a.latitude - b.latitude) * RADIANS / 2), 2) +
                       cos(a.latitude * RADIANS) * cos(b.latitude * RADIANS) *
                           pow(sin((a.longitude - b.longitude) * RADIANS / 2), 2);
    return 2 * 6371000 * asin(sqrt(haversine));
}

TEST(exact_bearings_give_the_target_within_a_meter)
{
    for (gsize i = 0; i < G_N_ELEMENTS(TARGETS); i++) {
        struct bearing_line lines[] = {create_line(TARGETS[i], 280, 8000),
                                       create_line(TARGETS[i], 35, 60000),
                                       create_line(TARGETS[i], 170, 500)};
        for (gsize count = 2; count <= 3; count++) {
            struct position_estimate estimate;
            assert_true(triangulate_bearings(lines, count, &estimate));
            assert_true(get_distance_meters(estimate.point, TARGETS[i]) < 1);
            assert_true(fabs(estimate.point.longitude) <= 180);
        }
    }
}

TEST(degenerate_geometry_gives_no_position)
{
    struct geo_point target = TARGETS[2];
    struct bearing_line first = create_line(target, 0, 10000);
    struct bearing_line reversed = create_line(target, 90, 10000), same_mast = first;
    reversed.bearing += 180;
    same_mast.origin.longitude += 0.0003;
    same_mast.bearing += 40;
    struct bearing_line seconds[] = {
        create_line(target, 9, 10000),   /* nearly parallel */
        create_line(target, 175, 10000), /* nearly opposite */
        create_line(target, 90, 120000), /* beyond visual range */
        reversed,
        same_mast,
        first,
    };
    for (gsize i = 0; i < G_N_ELEMENTS(seconds); i++) {
        struct position_estimate estimate;
        assert_false(
            triangulate_bearings((struct bearing_line[]){first, seconds[i]}, 2, &estimate));
        assert_false(
            triangulate_bearings((struct bearing_line[]){seconds[i], first}, 2, &estimate));
    }
}

static double sample_normal(GRand *random)
{
    double magnitude = sqrt(-2 * log(1 - g_rand_double(random)));
    return magnitude * cos(2 * G_PI * g_rand_double(random));
}

/* The fraction of radii that contain the target, with cameras `separation` degrees apart. */
static double measure_coverage(gsize camera_count, double separation, double sigma, double scale)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int located_count = 0, covered_count = 0;
    for (int trial = 0; trial < 2000; trial++) {
        struct geo_point target = TARGETS[trial % G_N_ELEMENTS(TARGETS)];
        struct bearing_line lines[4];
        double azimuth = g_rand_double_range(random, 0, 360);
        for (gsize i = 0; i < camera_count; i++) {
            double range = g_rand_double_range(random, 2000, 30000);
            lines[i] = create_line(target, azimuth + (double)i * separation, range);
            lines[i].sigma = sigma;
            lines[i].bearing += sigma * sample_normal(random);
        }
        struct position_estimate estimate;
        if (!triangulate_bearings(lines, camera_count, &estimate))
            continue;
        located_count++;
        covered_count +=
            get_distance_meters(estimate.point, target) <= scale * estimate.radius_meters;
    }
    assert_true(located_count > 400);
    return (double)covered_count / located_count;
}

TEST(radius_contains_the_target_and_is_not_inflated)
{
    const struct {
        gsize camera_count;
        double separation, sigma;
    } cases[] = {{2, 12, 1}, {2, 30, 1}, {2, 90, 1},  {2, 160, 1}, {2, 30, 4},
                 {2, 90, 4}, {3, 20, 1}, {3, 120, 1}, {4, 50, 2}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        double coverage =
            measure_coverage(cases[i].camera_count, cases[i].separation, cases[i].sigma, 1);
        print_message("%zu cameras %g degrees apart, sigma %g: coverage %.3f\n",
                      cases[i].camera_count, cases[i].separation, cases[i].sigma, coverage);
        assert_true(coverage >= 0.95);
        assert_true(measure_coverage(cases[i].camera_count, cases[i].separation, cases[i].sigma,
                                     1.0 / 3) < 0.95);
    }
}

static struct alert_bearing create_alert(gint64 id, const char *camera, struct bearing_line line)
{
    struct alert_bearing alert = {.alert_id = id, .is_open = true, .line = line};
    g_strlcpy(alert.camera, camera, sizeof alert.camera);
    return alert;
}

/* The ids in the group of `alert`, as a bit set. */
static int find_group_ids(struct alert_bearing alert, const struct alert_bearing *others,
                          guint count)
{
    g_autoptr(GArray) array = g_array_new(FALSE, FALSE, sizeof alert);
    g_array_append_vals(array, others, count);
    g_autoptr(GArray) group = incident_find_group(&alert, array);
    int ids = 0;
    for (guint i = 0; group && i < group->len; i++)
        ids |= 1 << g_array_index(group, struct alert_bearing, i).alert_id;
    return ids;
}

TEST(a_third_camera_resolves_an_ambiguous_crossing)
{
    struct alert_bearing alerts[] = {create_alert(0, "south", create_line(TARGETS[0], 180, 9000)),
                                     create_alert(1, "south", create_line(TARGETS[0], 180, 9000)),
                                     create_alert(2, "west", create_line(TARGETS[0], 270, 9000)),
                                     create_alert(3, "east", create_line(TARGETS[0], 50, 9000))};
    alerts[0].line.bearing += 25; /* a second fire in the same view */
    assert_int_equal(find_group_ids(alerts[1], alerts, 1), 0);
    assert_int_equal(find_group_ids(alerts[2], alerts, 2), 0);
    assert_int_equal(find_group_ids(alerts[3], alerts, 3), 1 << 1 | 1 << 2 | 1 << 3);
}

TEST(only_concurrent_active_alerts_are_grouped)
{
    struct alert_bearing south = create_alert(0, "south", create_line(TARGETS[0], 180, 9000));
    struct alert_bearing west = create_alert(1, "west", create_line(TARGETS[0], 270, 9000));
    assert_int_equal(find_group_ids(west, &south, 1), 1 << 0 | 1 << 1);
    struct alert_bearing later = west, dismissed = south;
    later.first_seen_ms = later.last_seen_ms = 16 * 60 * 1000;
    assert_int_equal(find_group_ids(later, &south, 1), 0);
    g_strlcpy(dismissed.verdict, "false_alarm", sizeof dismissed.verdict);
    assert_int_equal(find_group_ids(west, &dismissed, 1), 0);
}

TEST(an_alert_joins_an_incident_only_if_it_points_at_it)
{
    struct alert_bearing members[] = {create_alert(0, "south", create_line(TARGETS[0], 180, 9000)),
                                      create_alert(1, "west", create_line(TARGETS[0], 270, 9000))};
    members[0].incident_id = members[1].incident_id = 7;
    struct alert_bearing east = create_alert(2, "east", create_line(TARGETS[0], 50, 9000));
    assert_int_equal(find_group_ids(east, members, 2), 1 << 0 | 1 << 1 | 1 << 2);
    east.line.bearing += 15;
    assert_int_equal(find_group_ids(east, members, 2), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_bearings_give_the_target_within_a_meter),
        cmocka_unit_test(degenerate_geometry_gives_no_position),
        cmocka_unit_test(radius_contains_the_target_and_is_not_inflated),
        cmocka_unit_test(a_third_camera_resolves_an_ambiguous_crossing),
        cmocka_unit_test(only_concurrent_active_alerts_are_grouped),
        cmocka_unit_test(an_alert_joins_an_incident_only_if_it_points_at_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
