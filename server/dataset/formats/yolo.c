/* YOLO: a text file for each image, with a row for each box, rotated box, polygon or pose. */
#include "base/names.h"
#include "dataset/accounting.h"
#include "dataset/formats/formats.h"
#include "dataset/formats/yolo_rows.h"
#include "models/model_config.h"

#include <math.h>

bool looks_like_yolo_labels(const struct file *file)
{
    return file->text && path_has_extension(file->path, "txt") &&
           g_regex_match_simple("^\\s*\\d+([ \\t,;]+[-+.\\deE]+){4}", file->text, 0, 0);
}

/* Without a class list, a class is named by its id. */
static bool check_class_id(import_state *state, int id, GError **error)
{
    int count = state->has_class_list ? names_count(state->classes) : MAX_CLASSES;
    if (id >= count)
        return fail(error, ERROR_INVALID_ARGUMENT, "class id %d has no name; ids go from 0 to %d",
                    id, count - 1);
    for (int next = names_count(state->classes); next <= id; next++) {
        g_autofree char *name = g_strdup_printf("%d", next);
        if (intern_class(state, name, error) < 0)
            return false;
    }
    return true;
}

static void add_rows(import_state *state, struct annotation *annotation, const GArray *rows)
{
    for (guint i = 0; i < rows->len && !annotation->error; i++) {
        const struct yolo_row *row = &g_array_index(rows, struct yolo_row, i);
        GError *error = NULL;
        if (check_class_id(state, row->class_id, &error)) {
            struct object object = {.labeled = {.box = row->box, .class = row->class_id},
                                    .line = row->line};
            if (row->polygon)
                object_add_polygon(&object, row->polygon, NULL);
            annotation_add_object(annotation, object, &error);
        }
        annotation_set_error(annotation, row->line, error);
    }
}

static int count_nonblank_lines(const char *text)
{
    int count = 0;
    for (text += strspn(text, " \t\r\n"); *text; text += strspn(text, " \t\r\n")) {
        text += strcspn(text, "\r\n");
        count++;
    }
    return count;
}

static void read_label_file(import_state *state, struct file *file)
{
    g_autoptr(GError) error = file->error ? g_error_copy(file->error) : NULL;
    int line = file->error_line;
    g_autoptr(GArray) rows =
        error ? NULL : yolo_parse_pose_rows(file->text, state->keypoint_value_count, &line, &error);
    if (!rows && !looks_like_yolo_labels(file)) {
        add_unparsed_annotation(state, file, FORMAT_YOLO, line, error);
        return;
    }
    struct annotation *annotation = annotation_new(state, file, FORMAT_YOLO, NULL);
    annotation->is_named_for_image = true;
    annotation->is_normalized = true;
    annotation->entry_count = rows ? (int)rows->len : count_nonblank_lines(file->text);
    annotation_set_error(annotation, line, g_steal_pointer(&error));
    if (rows)
        add_rows(state, annotation, rows);
    finish_file(file);
}

/* Normalizing a rectangle's coordinates leaves a parallelogram. */
static bool is_parallelogram(const GArray *points, bool *is_rotated)
{
    static const float TOLERANCE = 1e-3F;
    if (points->len != 8)
        return false;
    const float (*corners)[2] = (const void *)points->data;
    for (int axis = 0; axis < 2; axis++)
        if (fabsf(corners[0][axis] + corners[2][axis] - corners[1][axis] - corners[3][axis]) >
            TOLERANCE)
            return false;
    *is_rotated |= fabsf(corners[0][0] - corners[1][0]) > TOLERANCE &&
                   fabsf(corners[0][1] - corners[1][1]) > TOLERANCE;
    return true;
}

/* A rotated box is spelled like a polygon, so only the whole dataset shows which is meant. */
static bool has_only_rotated_boxes(const import_state *state, guint first_annotation)
{
    bool is_any_rotated = false;
    for (guint i = first_annotation; i < state->annotations->len; i++) {
        const struct annotation *annotation = state->annotations->pdata[i];
        for (guint j = 0; j < annotation_get_object_count(annotation); j++) {
            const GPtrArray *polygons = annotation_get_object(annotation, j)->polygons;
            if (polygons && !is_parallelogram(polygons->pdata[0], &is_any_rotated))
                return false;
        }
    }
    return is_any_rotated;
}

void read_yolo(import_state *state)
{
    guint first_annotation = state->annotations->len;
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (is_unread(file, FILE_TEXT) && path_has_extension(file->path, "txt"))
            read_label_file(state, file);
    }
    if (!state->has_class_list && state->classes)
        add_warning(state, "classes.txt", 0,
                    "there is no data.yaml or classes.txt, so classes are named by their ids");
    if (!has_only_rotated_boxes(state, first_annotation))
        return;
    for (guint i = first_annotation; i < state->annotations->len; i++)
        for (guint j = 0; j < annotation_get_object_count(state->annotations->pdata[i]); j++)
            object_clear(annotation_get_object(state->annotations->pdata[i], j));
}
