#include "vision/regions.h"

#include "vision/box.h"

/* A region whose box is smaller than this fraction of the image's longer side is noise. */
static const float MIN_EXTENT = 0.01F;

/* Clears the region that holds pixel `start`, by 8-connectivity, and returns its box. */
static struct box erase_region(mask *m, int start)
{
    guint8 value = m->values[start];
    struct box box = {(float)m->width, (float)m->height, 0, 0};
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_val(pending, start);
    m->values[start] = MASK_BACKGROUND;
    while (pending->len) {
        int pixel = g_array_index(pending, int, pending->len - 1);
        int x = pixel % m->width, y = pixel / m->width;
        g_array_set_size(pending, pending->len - 1);
        box = (struct box){MIN(box.x_min, (float)x), MIN(box.y_min, (float)y),
                           MAX(box.x_max, (float)x + 1), MAX(box.y_max, (float)y + 1)};
        for (int row = MAX(y - 1, 0); row <= MIN(y + 1, m->height - 1); row++) {
            for (int column = MAX(x - 1, 0); column <= MIN(x + 1, m->width - 1); column++) {
                int neighbor = row * m->width + column;
                if (m->values[neighbor] != value)
                    continue;
                m->values[neighbor] = MASK_BACKGROUND;
                g_array_append_val(pending, neighbor);
            }
        }
    }
    return box;
}

GArray *mask_find_region_boxes(const mask *m)
{
    g_autoptr(mask) remaining = mask_new(m->width, m->height, 0);
    memcpy(remaining->values, m->values, (gsize)m->width * m->height);
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(struct labeled_box));
    for (int pixel = 0; pixel < m->width * m->height; pixel++) {
        guint8 value = remaining->values[pixel];
        if (value == MASK_BACKGROUND || value == MASK_UNKNOWN)
            continue;
        struct labeled_box region = {erase_region(remaining, pixel), .class = value - 1};
        float extent = MAX(box_width(region.box), box_height(region.box));
        if (extent >= MIN_EXTENT * (float)MAX(m->width, m->height))
            g_array_append_val(boxes, region);
    }
    return boxes;
}
