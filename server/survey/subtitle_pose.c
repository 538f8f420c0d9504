/*
 * DJI's .SRT files have two dialects. Newer aircraft write "[latitude: 47.1] [longitude: 8.5]
 * [rel_alt: 80.0 abs_alt: 500.0] [gb_yaw: 10.0 gb_pitch: -90.0 gb_roll: 0.0]". Older ones write
 * "GPS(8.5, 47.1, 19)", with the longitude first, and no gimbal angles.
 */
#include "survey/pose.h"

#include <math.h>

static const double MAX_GAP_SECONDS = 1.5;

/* Reads the number at *text, after any separators, and advances past it. NAN if there is none. */
static double read_number(const char **text)
{
    const char *start = *text + strspn(*text, " :,(");
    char *end;
    double value = g_ascii_strtod(start, &end);
    *text = end;
    return end != start && isfinite(value) ? value : NAN;
}

static double read_field(const char *text, const char *name)
{
    text = strstr(text, name);
    if (!text)
        return NAN;
    text += strlen(name);
    return read_number(&text);
}

static struct geo_point read_gps_tuple(const char *text)
{
    text = strstr(text, "GPS");
    if (!text)
        return (struct geo_point){NAN, NAN};
    text += strlen("GPS");
    double first = read_number(&text);
    double second = read_number(&text);
    read_number(&text);
    /* The Matrice series writes the latitude first, and a unit after the third number. */
    bool is_latitude_first = *text == 'M' ? fabs(first) <= 90 : fabs(second) > 90;
    return is_latitude_first ? (struct geo_point){first, second}
                             : (struct geo_point){second, first};
}

static double read_focal_length(const char *text)
{
    const char *field = strstr(text, "focal_len");
    if (!field)
        return NAN;
    field += strlen("focal_len");
    const char *end = field;
    double length = read_number(&end);
    /* Without a decimal point, it is in tenths of a millimeter. */
    if (!memchr(field, '.', (gsize)(end - field)) && length >= 100)
        length /= 10;
    double zoom = read_field(text, "dzoom_ratio");
    if (zoom >= 1000) /* likewise, in ten-thousandths */
        zoom /= 10000;
    return length > 0 ? length * fmax(zoom, 1) : NAN;
}

static struct camera_pose parse_pose(const char *text)
{
    /* Several models misspell the longitude. */
    double longitude = read_field(text, strstr(text, "longtitude") ? "longtitude" : "longitude");
    struct camera_pose pose = {.position = {read_field(text, "latitude"), longitude},
                               .height_meters = read_field(text, "rel_alt"),
                               .yaw = read_field(text, "gb_yaw"),
                               .pitch = read_field(text, "gb_pitch"),
                               .roll = read_field(text, "gb_roll"),
                               .focal_length_mm = read_focal_length(text)};
    if (isnan(pose.position.latitude))
        pose.position = read_gps_tuple(text);
    return pose;
}

/* "00:01:02,500", or NAN. */
static double parse_timestamp(const char *text)
{
    g_autofree char *copy = g_strdelimit(g_strndup(text, strlen(" 000:00:00,000")), ",", '.');
    const char *cursor = copy;
    double seconds = 0;
    for (int i = 0; i < 3; i++)
        seconds = 60 * seconds + read_number(&cursor);
    return seconds;
}

static void append_subtitle(GArray *timed_poses, struct timed_pose subtitle, const GString *text)
{
    subtitle.pose = parse_pose(text->str);
    if (subtitle.start_seconds <= subtitle.end_seconds && pose_has_position(&subtitle.pose))
        g_array_append_val(timed_poses, subtitle);
}

static int compare_start_times(const void *left, const void *right)
{
    const struct timed_pose *a = left, *b = right;
    return (a->start_seconds > b->start_seconds) - (a->start_seconds < b->start_seconds);
}

GArray *pose_parse_subtitles(GBytes *file)
{
    GArray *timed_poses = g_array_new(FALSE, FALSE, sizeof(struct timed_pose));
    g_autofree char *content = g_strndup(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    g_autoptr(GString) text = g_string_new(NULL);
    struct timed_pose subtitle = {.start_seconds = NAN};
    char *remainder = content;
    for (const char *line; (line = strsep(&remainder, "\r\n"));) {
        const char *arrow = strstr(line, "-->");
        if (!arrow) {
            g_string_append_c(g_string_append(text, line), '\n');
            continue;
        }
        append_subtitle(timed_poses, subtitle, text);
        subtitle.start_seconds = parse_timestamp(line);
        subtitle.end_seconds = parse_timestamp(arrow + strlen("-->"));
        g_string_truncate(text, 0);
    }
    append_subtitle(timed_poses, subtitle, text);
    g_array_sort(timed_poses, compare_start_times);
    return timed_poses;
}

struct camera_pose pose_find_at_time(const GArray *timed_poses, double seconds)
{
    struct camera_pose nearest = pose_get_unknown();
    double nearest_gap = MAX_GAP_SECONDS;
    for (guint i = 0; i < timed_poses->len; i++) {
        const struct timed_pose *subtitle = &g_array_index(timed_poses, struct timed_pose, i);
        double gap =
            fmax(0, fmax(subtitle->start_seconds - seconds, seconds - subtitle->end_seconds));
        if (gap <= nearest_gap) { /* at a boundary, the later subtitle */
            nearest_gap = gap;
            nearest = subtitle->pose;
        }
    }
    return nearest;
}
