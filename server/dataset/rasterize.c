#include "dataset/rasterize.h"

#include <math.h>

/* Decides a pixel center that lies on an edge, whatever the rounding error in the edge. */
static const float EDGE_BIAS = 0.005F;

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Fills the pixels of row `y` whose centers lie from `left` to `right`. */
static void fill_span(mask *m, long y, float left, float right, guint8 value)
{
    long first = lroundf(CLAMP(left, 0, (float)m->width));
    long end = lroundf(CLAMP(right, (float)first, (float)m->width));
    memset(m->values + y * m->width + first, value, (gsize)(end - first));
}

/* Scanline fill with the even-odd rule. `bounds` lies inside the mask. */
static void fill_polygon(mask *m, const GArray *points, struct box bounds, guint8 value)
{
    const float (*vertices)[2] = (const void *)points->data;
    guint vertex_count = points->len / 2;
    g_autofree float *crossings = g_new(float, vertex_count);
    for (int y = (int)bounds.y_min; y < MIN(m->height, (int)bounds.y_max + 1); y++) {
        float center_y = (float)y + 0.5F;
        guint crossing_count = 0;
        for (guint i = 0; i < vertex_count; i++) {
            const float *a = vertices[i];
            const float *b = vertices[(i + 1) % vertex_count];
            if ((a[1] <= center_y) == (b[1] <= center_y))
                continue;
            float t = (center_y - a[1]) / (b[1] - a[1]);
            crossings[crossing_count++] = a[0] + t * (b[0] - a[0]) + EDGE_BIAS;
        }
        qsort(crossings, crossing_count, sizeof *crossings, compare_floats);
        for (guint i = 0; i + 1 < crossing_count; i += 2)
            fill_span(m, y, crossings[i], crossings[i + 1], value);
    }
}

/* Fills the pixels from offset `start` to offset `end` of `runs`, one line at a time. */
static void fill_run(mask *m, const struct run_lengths *runs, gint64 start, gint64 end,
                     guint8 value)
{
    gint64 line_length = runs->is_column_major ? runs->height : runs->width;
    while (start < end) {
        gint64 line = start / line_length;
        gint64 first = start % line_length;
        gint64 length = MIN(end - start, line_length - first);
        start += length;
        gint64 x = runs->x + (runs->is_column_major ? line : first);
        gint64 y = runs->y + (runs->is_column_major ? first : line);
        gint64 x_end = MIN(m->width, x + (runs->is_column_major ? 1 : length));
        gint64 y_end = MIN(m->height, y + (runs->is_column_major ? length : 1));
        for (gint64 row = MAX(y, 0); row < y_end; row++)
            for (gint64 column = MAX(x, 0); column < x_end; column++)
                m->values[row * m->width + column] = value;
    }
}

static void fill_runs(mask *m, const struct run_lengths *runs, guint8 value)
{
    gint64 offset = 0;
    for (guint i = 0; i < runs->counts->len; i++) {
        gint64 end = offset + g_array_index(runs->counts, guint32, i);
        if (i % 2)
            fill_run(m, runs, offset, end, value);
        offset = end;
    }
}

void rasterize_object(mask *m, const struct object *object, guint8 value)
{
    struct box bounds =
        box_clip(object->labeled.box, (struct box){0, 0, (float)m->width, (float)m->height});
    if (object->runs)
        fill_runs(m, object->runs, value);
    for (guint i = 0; object->polygons && i < object->polygons->len; i++)
        fill_polygon(m, object->polygons->pdata[i], bounds, value);
    if (object->runs || object->polygons)
        return;
    for (long y = lroundf(bounds.y_min); y < lroundf(bounds.y_max); y++)
        fill_span(m, y, bounds.x_min, bounds.x_max, value);
}
