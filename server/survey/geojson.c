/* detections.geojson: a point for each finding. docs/drones.md lists its properties. */
#include "dataset/sample.h"
#include "survey/survey.h"

#include <math.h>

static json_t *geometry_to_json(struct location location)
{
    if (location.kind == LOCATION_NONE)
        return json_null();
    return json_pack("{s:s, s:[ff]}", "type", "Point", "coordinates", location.point.longitude,
                     location.point.latitude);
}

static json_t *finding_to_json(const struct finding *finding, int number,
                               const model_config *config)
{
    json_t *labels = json_array(), *files = json_array();
    for (int class = 0; class < config->class_count; class++)
        if (finding->has_class[class])
            json_array_append_new(labels, json_string(config->classes[class]));
    for (guint i = 0; i < finding->paths->len; i++)
        json_array_append_new(files, json_text(finding->paths->pdata[i]));

    struct location location = finding->location;
    double radius_meters = location.kind == LOCATION_GROUND ? ceil(location.radius_meters) : NAN;
    json_t *properties = json_object();
    json_object_set_new(properties, "label", json_string(config->classes[finding->best.class]));
    json_object_set_new(properties, "score", json_float(finding->best.score));
    json_object_set_new(properties, "labels", labels);
    json_object_set_new(properties, "position", json_string(location_kind_get_name(location.kind)));
    json_object_set_new(properties, "radius_meters", json_float((float)radius_meters));
    json_object_set_new(properties, "file", json_text(finding->best_source.path));
    json_object_set_new(properties, "seconds", json_float((float)finding->best_source.seconds));
    json_object_set_new(properties, "box", box_to_json(finding->best.box));
    json_object_set_new(properties, "frames", json_integer(finding->frame_count));
    json_object_set_new(properties, "files", files);
    return json_pack("{s:s, s:i, s:o, s:o}", "type", "Feature", "id", number, "geometry",
                     geometry_to_json(location), "properties", properties);
}

static json_t *problems_to_json(const GArray *problems)
{
    json_t *list = json_array();
    for (guint i = 0; i < problems->len; i++) {
        const struct file_problem *problem = &g_array_index(problems, struct file_problem, i);
        json_array_append_new(list, json_pack("{s:o, s:o}", "file", json_text(problem->path),
                                              "reason", json_text(problem->reason)));
    }
    return list;
}

/* Takes ownership of `value`. Ten digits give a coordinate to about a centimeter. */
static void append_json(GString *text, json_t *value)
{
    char *formatted = json_dumps(value, JSON_REAL_PRECISION(10));
    g_string_append(text, formatted);
    free(formatted);
    json_decref(value);
}

/* One feature at a time, since a tree of them all takes several kilobytes for each finding. */
GBytes *survey_format_geojson(const survey *s)
{
    GString *text = g_string_new(NULL);
    append_json(text,
                json_pack("{s:s, s:s, s:I, s:I, s:o, s:o}", "type", "FeatureCollection", "model",
                          s->model_name, "photos", (json_int_t)s->photo_count, "video_frames",
                          (json_int_t)s->video_frame_count, "skipped", problems_to_json(s->skipped),
                          "failed", problems_to_json(s->failed)));
    g_string_truncate(text, text->len - strlen("}"));
    g_string_append(text, ", \"features\": [");
    for (guint i = 0; i < s->findings->len; i++) {
        const struct finding *finding = &g_array_index(s->findings, struct finding, i);
        g_string_append(text, i ? ",\n" : "\n");
        append_json(text, finding_to_json(finding, (int)i + 1, s->config));
    }
    g_string_append(text, "\n]}\n");
    return g_string_free_to_bytes(text);
}
