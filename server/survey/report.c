/* report.html: one page with no scripts and no external resources, so that it works offline. */
#include "base/spool.h"
#include "survey/survey.h"

#include <math.h>

enum { MAP_WIDTH = 960, MAP_HEIGHT = 540, MAP_MARGIN = 50, MAX_CROPS = 500 };
static const double MIN_MAP_SPAN_METERS = 200;

static const char PAGE_START[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>firetower survey</title>\n<style>\n"
    "body { font: 16px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto;"
    " padding: 0 1rem; color: #1f2428; overflow-wrap: anywhere }\n"
    "svg { width: 100%; background: #eef1ec; border-radius: 6px; font-size: 13px }\n"
    ".track { fill: none; stroke: #5b7690; stroke-width: 6; stroke-linecap: round }\n"
    ".scale { fill: none; stroke: #1f2428; stroke-width: 2 }\n"
    ".area { fill: #c2410c; opacity: .15 }\n"
    ".ground circle { fill: #c2410c } .ground text { fill: white }\n"
    ".camera circle { fill: white; stroke: #c2410c; stroke-width: 2 }\n"
    "svg a text { text-anchor: middle; dominant-baseline: central; font-weight: 600 }\n"
    /* The map shrinks with the page, so its symbols must grow to stay legible. */
    "@media (max-width: 48rem) { svg { font-size: 22px } svg a circle { r: 20px } }\n"
    "@media (max-width: 30rem) { svg { font-size: 34px } svg a circle { r: 30px }"
    " .track { stroke-width: 11 } .scale, .camera circle { stroke-width: 5 } }\n"
    ".findings { display: grid; gap: 1rem;"
    " grid-template-columns: repeat(auto-fill, minmax(min(18rem, 100%), 1fr)) }\n"
    "article { border: 1px solid #d0d5d9; border-radius: 6px; padding: .75rem }\n"
    "article:target { outline: 3px solid #c2410c }\n"
    "article img { width: 100%; aspect-ratio: 4 / 3; object-fit: contain; background: #1f2428 }\n"
    "article h3, article p { margin: .25rem 0 } small { color: #57606a }\n"
    ".warning { background: #fde8e1; padding: .75rem; border-radius: 6px }\n"
    "</style>\n<h1>Survey</h1>\n";

/* For file names, class names and messages, which are arbitrary bytes. */
static void append_text(GString *page, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    g_string_append(page, escaped);
}

static const struct finding *get_finding(const survey *s, guint index)
{
    return &g_array_index(s->findings, struct finding, index);
}

struct map_view {
    struct geo_point origin;
    struct displacement center; /* from the origin */
    double pixels_per_meter;
};

/* A located finding implies a point in the track, which must not be empty. */
static struct map_view fit_map_view(const survey *s)
{
    g_autoptr(GArray) points = g_array_copy(s->track);
    for (guint i = 0; i < s->findings->len; i++)
        if (get_finding(s, i)->location.kind != LOCATION_NONE)
            g_array_append_vals(points, &get_finding(s, i)->location.point, 1);
    struct geo_point origin = g_array_index(points, struct geo_point, 0);
    struct displacement low = {0}, high = {0};
    for (guint i = 0; i < points->len; i++) {
        struct displacement d =
            get_displacement(origin, g_array_index(points, struct geo_point, i));
        low = (struct displacement){MIN(low.east, d.east), MIN(low.north, d.north)};
        high = (struct displacement){MAX(high.east, d.east), MAX(high.north, d.north)};
    }
    double scale_x = (MAP_WIDTH - 2 * MAP_MARGIN) / fmax(high.east - low.east, MIN_MAP_SPAN_METERS);
    double scale_y =
        (MAP_HEIGHT - 2 * MAP_MARGIN) / fmax(high.north - low.north, MIN_MAP_SPAN_METERS);
    struct displacement center = {(low.east + high.east) / 2, (low.north + high.north) / 2};
    return (struct map_view){origin, center, MIN(scale_x, scale_y)};
}

struct map_pixel {
    double x, y;
};

static struct map_pixel project_point(const struct map_view *view, struct geo_point point)
{
    struct displacement d = get_displacement(view->origin, point);
    return (struct map_pixel){
        MAP_WIDTH / 2.0 + (d.east - view->center.east) * view->pixels_per_meter,
        MAP_HEIGHT / 2.0 - (d.north - view->center.north) * view->pixels_per_meter};
}

static void append_scale_bar(GString *page, const struct map_view *view)
{
    double meters = pow(10, floor(log10(MAP_WIDTH / 3.0 / view->pixels_per_meter)));
    g_string_append_printf(page,
                           "<path class=\"scale\" d=\"M16 %dv6h%.1fv-6\"/>"
                           "<text x=\"16\" y=\"%d\">%.0f m</text>"
                           "<text x=\"16\" y=\"1.5em\">&#8593; N</text>\n",
                           MAP_HEIGHT - 20, meters * view->pixels_per_meter, MAP_HEIGHT - 26,
                           meters);
}

static void append_marker(GString *page, const struct map_view *view, struct location location,
                          guint number)
{
    struct map_pixel pixel = project_point(view, location.point);
    if (location.kind == LOCATION_GROUND)
        g_string_append_printf(page, "<circle class=\"area\" cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"/>",
                               pixel.x, pixel.y, location.radius_meters * view->pixels_per_meter);
    g_string_append_printf(page,
                           "<a href=\"#finding-%u\" class=\"%s\">"
                           "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"12\"/>"
                           "<text x=\"%.1f\" y=\"%.1f\">%u</text></a>\n",
                           number, location_kind_get_name(location.kind), pixel.x, pixel.y, pixel.x,
                           pixel.y, number);
}

static void append_map(GString *page, const survey *s)
{
    if (!s->track->len) {
        g_string_append(page, "<p>No file has a position, so there is no map.</p>\n");
        return;
    }
    struct map_view view = fit_map_view(s);
    g_string_append_printf(page,
                           "<h2>Map</h2>\n<svg viewBox=\"0 0 %d %d\" aria-label=\"Map\">\n"
                           "<path class=\"track\" d=\"",
                           MAP_WIDTH, MAP_HEIGHT);
    for (guint i = 0; i < s->track->len; i++) {
        struct map_pixel pixel = project_point(&view, g_array_index(s->track, struct geo_point, i));
        g_string_append_printf(page, "M%.0f %.0fh0", pixel.x, pixel.y);
    }
    g_string_append(page, "\"/>\n");
    for (guint i = s->findings->len; i-- > 0;) /* the highest scores are drawn last */
        if (get_finding(s, i)->location.kind != LOCATION_NONE)
            append_marker(page, &view, get_finding(s, i)->location, i + 1);
    append_scale_bar(page, &view);
    g_string_append(page, "</svg>\n<p>Dots are the aircraft's positions. A filled marker is a "
                          "position on the ground. A hollow one is where the aircraft was.</p>\n");
}

static void append_location(GString *page, struct location location)
{
    if (location.kind == LOCATION_NONE) {
        g_string_append(page, "<p>No position</p>");
        return;
    }
    struct geo_point point = location.point;
    g_string_append_printf(page, "<p><a href=\"geo:%.6f,%.6f\">%.6f, %.6f</a><br>", point.latitude,
                           point.longitude, point.latitude, point.longitude);
    if (location.kind == LOCATION_GROUND)
        g_string_append_printf(page, "On the ground, within about %.0f m if it is level</p>",
                               ceil(location.radius_meters));
    else
        g_string_append(page, "The aircraft's position, not the fire's</p>");
}

/* The best detection's class and score, then the other classes that were seen. */
static void append_heading(GString *page, const survey *s, guint index)
{
    const struct finding *finding = get_finding(s, index);
    g_string_append_printf(page, "<h3>%u. ", index + 1);
    append_text(page, s->config->classes[finding->best.class]);
    g_string_append_printf(page, " %.2f", (double)finding->best.score);
    const char *separator = ", with ";
    for (int class = 0; class < s->config->class_count; class++) {
        if (class == finding->best.class || !finding->has_class[class])
            continue;
        g_string_append(page, separator);
        append_text(page, s->config->classes[class]);
        separator = ", ";
    }
    g_string_append(page, "</h3>");
}

static void append_source(GString *page, const struct finding *finding)
{
    struct frame_source source = finding->best_source;
    g_autofree char *name = g_path_get_basename(source.path);
    g_autofree char *directory = g_path_get_dirname(source.path);
    g_string_append(page, "<p>");
    append_text(page, name);
    if (!isnan(source.seconds)) {
        int seconds = (int)fmin(source.seconds, G_MAXINT);
        g_string_append_printf(page, " at %d:%02d", seconds / 60, seconds % 60);
    }
    g_string_append(page, "<br><small>");
    append_text(page, directory);
    g_string_append_printf(page, "<br>Seen in %d frame%s</small></p>", finding->frame_count,
                           finding->frame_count == 1 ? "" : "s");
}

/* `crops` is the mapped spool, or NULL to omit the crop. */
static void append_finding(GString *page, const survey *s, guint index, GBytes *crops)
{
    const struct finding *finding = get_finding(s, index);
    g_string_append_printf(page, "<article id=\"finding-%u\">", index + 1);
    if (crops) {
        const guint8 *crop = (const guint8 *)g_bytes_get_data(crops, NULL) + finding->crop_offset;
        g_autofree char *encoded = g_base64_encode(crop, finding->crop_size);
        g_string_append_printf(page, "<img alt=\"Finding %u\" src=\"data:image/jpeg;base64,%s\">",
                               index + 1, encoded);
    }
    append_heading(page, s, index);
    append_location(page, finding->location);
    append_source(page, finding);
    g_string_append(page, "</article>\n");
}

static void append_problems(GString *page, const char *id, const char *heading,
                            const GArray *problems)
{
    if (!problems->len)
        return;
    g_string_append_printf(page, "<h2 id=\"%s\">%s</h2>\n<ul>\n", id, heading);
    for (guint i = 0; i < problems->len; i++) {
        const struct file_problem *problem = &g_array_index(problems, struct file_problem, i);
        g_string_append(page, "<li>");
        append_text(page, problem->path);
        g_string_append(page, ": ");
        append_text(page, problem->reason);
        g_string_append(page, "</li>\n");
    }
    g_string_append(page, "</ul>\n");
}

static void append_summary(GString *page, const survey *s)
{
    g_string_append_printf(page,
                           "<p>Findings: <b>%u</b>. Photos: %" G_GINT64_FORMAT
                           ". Video frames: %" G_GINT64_FORMAT ". Model: ",
                           s->findings->len, s->photo_count, s->video_frame_count);
    append_text(page, s->model_name);
    g_string_append(page, ".</p>\n");
    if (s->failed->len)
        g_string_append(page,
                        "<p class=\"warning\">The survey is incomplete: "
                        "<a href=\"#failed\">files that failed</a> may show other fires.</p>\n");
}

GBytes *survey_format_report(const survey *s, GError **error)
{
    g_autoptr(GBytes) crops = s->findings->len ? spool_map(s->crop_spool, error) : NULL;
    if (s->findings->len && !crops)
        return NULL;
    GString *page = g_string_new(PAGE_START);
    append_summary(page, s);
    append_map(page, s);
    if (s->findings->len)
        g_string_append(page, "<h2>Findings</h2>\n");
    if (s->findings->len > MAX_CROPS)
        g_string_append_printf(page, "<p>Only the best %d have a crop.</p>\n", MAX_CROPS);
    g_string_append(page, "<div class=\"findings\">\n");
    for (guint i = 0; i < s->findings->len; i++)
        append_finding(page, s, i, i < MAX_CROPS ? crops : NULL);
    g_string_append(page, "</div>\n");
    append_problems(page, "failed", "Failed files", s->failed);
    append_problems(page, "skipped", "Skipped files", s->skipped);
    g_string_append(page, "</html>\n");
    return g_string_free_to_bytes(page);
}
