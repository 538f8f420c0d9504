#include "dataset/annotation.h"

#include <math.h>

enum { ELLIPSE_VERTEX_COUNT = 48, MAX_QUOTED_BYTES = 40 };

/* Larger values could overflow the integer arithmetic on pixels. */
static const double MAX_COORDINATE = 1e9;

const struct box EMPTY_BOX = {INFINITY, INFINITY, -INFINITY, -INFINITY};

const char *const label_format_names[FORMAT_COUNT] = {"yolo",    "csv",  "voc",          "cvat",
                                                      "labelme", "coco", "label-studio", "masks"};

struct annotation *annotation_new(import_state *state, struct file *file, enum label_format format,
                                  const char *image_name)
{
    struct annotation *annotation = g_new(struct annotation, 1);
    *annotation = (struct annotation){
        .file = file, .format = format, .split = SPLIT_NONE, .coverage = BOXES_COMPLETE};
    if (image_name && *image_name) {
        g_autofree char *normalized = path_normalize(image_name);
        annotation->image_name = g_string_chunk_insert(state->strings, normalized);
    }
    g_ptr_array_add(state->annotations, annotation);
    return annotation;
}

void annotation_free(struct annotation *annotation)
{
    g_clear_pointer(&annotation->objects, g_array_unref);
    g_clear_error(&annotation->error);
    g_free(annotation->prelabel);
    g_free(annotation);
}

void add_unparsed_annotation(import_state *state, struct file *file, enum label_format format,
                             int line, const GError *error)
{
    struct annotation *annotation = annotation_new(state, file, format, NULL);
    annotation->is_named_for_image = true;
    annotation->is_speculative = true;
    annotation->entry_count = 1;
    annotation_set_error(annotation, line, g_error_copy(error));
}

void annotation_set_error(struct annotation *annotation, int line, GError *error)
{
    if (!error || annotation->error) {
        g_clear_error(&error);
        return;
    }
    annotation->error = error;
    annotation->line = line;
}

void annotation_add_label(import_state *state, struct annotation *annotation, const char *label)
{
    annotation->label_count++;
    if (annotation->label && !g_str_equal(annotation->label, label))
        annotation->has_several_labels = true;
    else
        annotation->label = g_string_chunk_insert_const(state->strings, label);
}

struct object *annotation_add_object(struct annotation *annotation, struct object object,
                                     GError **error)
{
    if (annotation_get_object_count(annotation) == MAX_BOXES_PER_IMAGE) {
        object_clear(&object);
        return fail_null(error, ERROR_INVALID_ARGUMENT, "an image may have at most %d boxes",
                         MAX_BOXES_PER_IMAGE);
    }
    if (!annotation->objects) {
        annotation->objects = g_array_sized_new(FALSE, FALSE, sizeof(struct object), 1);
        g_array_set_clear_func(annotation->objects, (GDestroyNotify)object_clear);
    }
    g_array_append_val(annotation->objects, object);
    return annotation_get_object(annotation, annotation->objects->len - 1);
}

struct object *annotation_start_object(import_state *state, struct annotation *annotation,
                                       const char *class_name, int line, GError **error)
{
    int class = intern_object_class(state, class_name, error);
    struct object object = {.labeled = {.box = EMPTY_BOX, .class = class}, .line = line};
    return class == CLASS_INVALID ? NULL : annotation_add_object(annotation, object, error);
}

struct object object_new_marker(import_state *state, const char *label, const GArray *points,
                                int line)
{
    struct object marker = {.labeled = {.box = EMPTY_BOX, .class = CLASS_INVALID},
                            .marker_label =
                                g_string_chunk_insert_const(state->strings, label ? label : ""),
                            .line = line};
    object_enclose_points(&marker, points);
    return marker;
}

void object_clear(struct object *object)
{
    g_clear_pointer(&object->polygons, g_ptr_array_unref);
    if (object->runs)
        g_array_unref(object->runs->counts);
    g_clear_pointer(&object->runs, g_free);
}

struct box box_from_corners(float x1, float y1, float x2, float y2)
{
    return (struct box){MIN(x1, x2), MIN(y1, y2), MAX(x1, x2), MAX(y1, y2)};
}

void object_enclose_points(struct object *object, const GArray *points)
{
    for (guint i = 0; i + 1 < points->len; i += 2) {
        float x = g_array_index(points, float, i);
        float y = g_array_index(points, float, i + 1);
        object->labeled.box = box_union(object->labeled.box, (struct box){x, y, x, y});
    }
}

bool object_add_polygon(struct object *object, GArray *points, GError **error)
{
    if (points->len < 6 || points->len % 2)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "a polygon has %u coordinates; expected 6, 8, 10 and so on", points->len);
    if (!object->polygons)
        object->polygons = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_ptr_array_add(object->polygons, g_array_ref(points));
    object_enclose_points(object, points);
    return true;
}

void object_add_ellipse(struct object *object, struct box bounds)
{
    float radius_x = box_width(bounds) / 2;
    float radius_y = box_height(bounds) / 2;
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(float));
    for (int i = 0; i < ELLIPSE_VERTEX_COUNT; i++) {
        float angle = 2 * (float)G_PI * (float)i / ELLIPSE_VERTEX_COUNT;
        float vertex[] = {bounds.x_min + radius_x * (1 + cosf(angle)),
                          bounds.y_min + radius_y * (1 + sinf(angle))};
        g_array_append_vals(points, vertex, 2);
    }
    object_add_polygon(object, points, NULL);
}

/* The box around the pixels from offset `start` to offset `last`, inclusive, of `runs`. */
static struct box get_run_bounds(const struct run_lengths *runs, gint64 start, gint64 last)
{
    gint64 line_length = runs->is_column_major ? runs->height : runs->width;
    gint64 first_line = start / line_length;
    gint64 last_line = last / line_length;
    bool wraps = first_line != last_line;
    float low = wraps ? 0 : (float)(start % line_length);
    float high = (float)(wraps ? line_length : last % line_length + 1);
    struct box bounds = runs->is_column_major
                            ? (struct box){(float)first_line, low, (float)last_line + 1, high}
                            : (struct box){low, (float)first_line, high, (float)last_line + 1};
    return box_translate(bounds, (float)runs->x, (float)runs->y);
}

bool object_set_runs(struct object *object, struct run_lengths runs, GError **error)
{
    object->runs = g_memdup2(&runs, sizeof runs);
    gint64 area = (gint64)runs.width * runs.height;
    gint64 offset = 0;
    for (guint i = 0; i < runs.counts->len; i++) {
        gint64 length = g_array_index(runs.counts, guint32, i);
        if (offset + length > area)
            return fail(error, ERROR_INVALID_ARGUMENT,
                        "a mask's run lengths exceed its size of %dx%d", runs.width, runs.height);
        if (i % 2 && length)
            object->labeled.box =
                box_union(object->labeled.box, get_run_bounds(&runs, offset, offset + length - 1));
        offset += length;
    }
    return true;
}

void append_run(GArray *counts, bool is_inside, guint32 length)
{
    /* Odd indices are inside. */
    while (counts->len == 0 || (counts->len - 1) % 2 != is_inside)
        g_array_append_val(counts, (guint32){0});
    g_array_index(counts, guint32, counts->len - 1) += length;
}

GArray *parse_numbers(const char *text, const char *separators, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(float));
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        char *end;
        double number = g_ascii_strtod(text, &end);
        if (end == text || !(fabs(number) < MAX_COORDINATE) || !strchr(separators, *end))
            return fail_null(error, ERROR_INVALID_ARGUMENT, "'%.*s' is not a number",
                             (int)MIN(strcspn(text, separators), MAX_QUOTED_BYTES), text);
        g_array_append_val(numbers, (float){(float)number});
        text = end;
    }
    return g_steal_pointer(&numbers);
}

/* NaN unless `value` is a number or a numeric string. */
static double parse_json_number(const json_t *value)
{
    if (!json_is_string(value))
        return json_is_number(value) ? json_number_value(value) : NAN;
    char *end;
    double number = g_ascii_strtod(json_string_value(value), &end);
    return end > json_string_value(value) && !*end ? number : NAN;
}

static bool collect_numbers(const json_t *value, GArray *numbers)
{
    if (!json_is_array(value)) {
        double number = parse_json_number(value);
        if (!(fabs(number) < MAX_COORDINATE))
            return false;
        g_array_append_val(numbers, (float){(float)number});
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!collect_numbers(json_array_get(value, i), numbers))
            return false;
    return true;
}

GArray *parse_json_numbers(const json_t *array, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(float));
    if (!collect_numbers(array, numbers))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "a shape's coordinates must be finite numbers");
    return g_steal_pointer(&numbers);
}

float parse_json_rotation(const json_t *object)
{
    const json_t *value = json_object_get(object, "rotation");
    return value && !json_is_null(value) ? (float)parse_json_number(value) : 0;
}

int parse_json_dimension(const json_t *value)
{
    double number = parse_json_number(value);
    return number > 0 && number < MAX_COORDINATE ? (int)number : 0;
}

char *json_scalar_to_string(const json_t *value)
{
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    if (json_is_integer(value))
        return g_strdup_printf("%lld", json_integer_value(value));
    if (json_is_real(value))
        return g_strdup_printf("%.15g", json_real_value(value));
    return json_is_boolean(value) ? g_strdup(json_is_true(value) ? "true" : "false") : NULL;
}
