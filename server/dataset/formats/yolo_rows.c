#include "dataset/formats/yolo_rows.h"

#include "dataset/annotation.h"

#include <math.h>

/* Rounding can push a coordinate slightly outside [0, 1]. */
static const float COORDINATE_TOLERANCE = 0.02F;
/* The corners of a rotated box, a row of 8 coordinates, can lie well outside the image. */
static const float ROTATED_CORNER_TOLERANCE = 0.5F;

enum { BOX_ROW_VALUES = 5 };

static void clear_row(void *row)
{
    g_clear_pointer(&((struct yolo_row *)row)->polygon, g_array_unref);
}

static bool parse_row(GArray *numbers, struct yolo_row *row, GError **error)
{
    if (numbers->len < BOX_ROW_VALUES || numbers->len % 2 == 0)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the row has %u values; a box has 5, and a polygon 7, 9, 11 and so on",
                    numbers->len);
    float id = g_array_index(numbers, float, 0);
    if (id < 0 || id > G_MAXINT16 || id != floorf(id))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "class id %g has no name; ids are integers from 0", (double)id);
    row->class_id = (int)id;
    const float *values = (const float *)g_array_remove_index(numbers, 0)->data;
    float tolerance = numbers->len == 8 ? ROTATED_CORNER_TOLERANCE : COORDINATE_TOLERANCE;
    for (guint i = 0; i < numbers->len; i++)
        if (values[i] < -tolerance || values[i] > 1 + tolerance)
            return fail(error, ERROR_INVALID_ARGUMENT,
                        "%g is not from 0 to 1; coordinates are fractions of the image, not pixels",
                        (double)values[i]);
    if (numbers->len == 4) {
        float x = values[0], y = values[1], width = values[2], height = values[3];
        row->box = (struct box){x - width / 2, y - height / 2, x + width / 2, y + height / 2};
        return true;
    }
    row->box = (struct box){values[0], values[1], values[0], values[1]};
    for (guint i = 2; i < numbers->len; i += 2)
        row->box =
            box_union(row->box, (struct box){values[i], values[i + 1], values[i], values[i + 1]});
    row->polygon = g_array_ref(numbers);
    return true;
}

/*
 * What follows the class id separates all of the row's values. So the commas in "0 0,5 0,5" are
 * decimal commas, which are rejected.
 */
static const char *detect_separators(const char *line)
{
    line += strspn(line, " \t");
    line += strspn(line, G_CSET_DIGITS ".");
    line += strspn(line, " \t");
    switch (*line) {
    case ',': return ", \t";
    case ';': return "; \t";
    case '|': return "| \t";
    default: return " \t";
    }
}

GArray *yolo_parse_pose_rows(const char *text, int keypoint_value_count, int *error_line,
                             GError **error)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct yolo_row));
    g_array_set_clear_func(rows, clear_row);
    g_autoptr(GString) normalized = g_string_new(text);
    g_string_replace(normalized, "\r\n", "\n", 0);
    g_string_replace(normalized, "\uFEFF", "", 0);
    g_string_replace(normalized, "\u00A0", " ", 0);
    g_auto(GStrv) lines = g_strsplit_set(normalized->str, "\r\n", -1);
    for (int i = 0; lines[i]; i++) {
        struct yolo_row row = {.line = i + 1};
        lines[i][strcspn(lines[i], "#")] = '\0';
        g_autoptr(GArray) numbers = parse_numbers(lines[i], detect_separators(lines[i]), error);
        if (numbers && numbers->len == 0)
            continue;
        if (numbers && (int)numbers->len == BOX_ROW_VALUES + keypoint_value_count)
            g_array_set_size(numbers, BOX_ROW_VALUES);
        if (!numbers || !parse_row(numbers, &row, error)) {
            *error_line = row.line;
            return NULL;
        }
        g_array_append_val(rows, row);
    }
    return g_steal_pointer(&rows);
}

GArray *yolo_parse_rows(const char *text, int *error_line, GError **error)
{
    return yolo_parse_pose_rows(text, 0, error_line, error);
}
