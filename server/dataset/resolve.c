#include "dataset/resolve.h"

#include "base/names.h"
#include "dataset/accounting.h"
#include "dataset/rasterize.h"

#include <math.h>

/* Boxes from two files are one object if this fraction of the smaller lies inside the larger. */
static const float MIN_SAME_OBJECT_OVERLAP = 0.5F;

/* An object in pixels. It owns its polygons and borrows its runs. */
struct pixel_object {
    struct object object;
    struct annotation *annotation;
};

static void clear_pixel_object(void *pointer)
{
    g_clear_pointer(&((struct pixel_object *)pointer)->object.polygons, g_ptr_array_unref);
}

static struct pixel_object *get_pixel_object(const GArray *objects, guint index)
{
    return &g_array_index(objects, struct pixel_object, index);
}

static bool has_region(const struct object *object)
{
    return object->polygons || object->runs;
}

struct transform {
    float scale_x, scale_y;
    float pivot_x, pivot_y; /* after scaling */
    double radians;
};

/* Rounds to 0.01 pixel, so that fractions and pixels rasterize identically. */
static GArray *transform_points(const float *points, guint count, struct transform transform)
{
    GArray *result = g_array_sized_new(FALSE, FALSE, sizeof(float), count);
    double cosine = cos(transform.radians);
    double sine = sin(transform.radians);
    for (guint i = 0; i + 1 < count; i += 2) {
        double x = (double)points[i] * transform.scale_x - transform.pivot_x;
        double y = (double)points[i + 1] * transform.scale_y - transform.pivot_y;
        float point[] = {(float)(round((transform.pivot_x + x * cosine - y * sine) * 100) / 100),
                         (float)(round((transform.pivot_y + x * sine + y * cosine) * 100) / 100)};
        g_array_append_vals(result, point, 2);
    }
    return result;
}

static struct object convert_to_pixels(const import_state *state,
                                       const struct annotation *annotation,
                                       const struct object *source, const sample *s)
{
    struct transform transform = {.scale_x = annotation->is_normalized ? (float)s->width : 1,
                                  .scale_y = annotation->is_normalized ? (float)s->height : 1,
                                  .radians = source->rotation * G_PI / 180};
    struct box box = source->labeled.box;
    if (annotation->is_one_based && !state->is_voc_zero_based) {
        box.x_min -= 1;
        box.y_min -= 1;
    }
    struct object result = *source;
    result.polygons = NULL;
    result.labeled.box = box_scale(box, transform.scale_x, transform.scale_y);
    struct box unrotated = result.labeled.box;
    if (source->rotation != 0) {
        float pivot_fraction = source->rotates_about_corner ? 0 : 0.5F;
        transform.pivot_x = unrotated.x_min + pivot_fraction * box_width(unrotated);
        transform.pivot_y = unrotated.y_min + pivot_fraction * box_height(unrotated);
        result.labeled.box = EMPTY_BOX;
    }
    for (guint i = 0; source->polygons && i < source->polygons->len; i++) {
        const GArray *polygon = source->polygons->pdata[i];
        g_autoptr(GArray) points =
            transform_points((const float *)polygon->data, polygon->len, transform);
        object_add_polygon(&result, points, NULL);
    }
    if (source->rotation == 0) {
        result.labeled.box = unrotated;
    } else if (!source->polygons) {
        float corners[] = {box.x_min, box.y_min, box.x_max, box.y_min,
                           box.x_max, box.y_max, box.x_min, box.y_max};
        g_autoptr(GArray) points = transform_points(corners, G_N_ELEMENTS(corners), transform);
        object_enclose_points(&result, points);
    }
    return result;
}

static bool check_image_size(const struct annotation *annotation, const sample *s, GError **error)
{
    if (!annotation->objects || !annotation->width || !annotation->height ||
        (annotation->width == s->width && annotation->height == s->height))
        return true;
    /* Fractions still fit a resized image, but not one whose orientation differs. */
    bool is_transposed = (annotation->width > annotation->height) != (s->width > s->height);
    if (annotation->is_normalized && !is_transposed)
        return true;
    return fail(error, ERROR_INVALID_ARGUMENT,
                "its labels are for a %dx%d image, but it is %dx%d upright", annotation->width,
                annotation->height, s->width, s->height);
}

/* Appends the annotation's objects to `objects`, or rejects the sample. */
static void collect_objects(import_state *state, struct pending_sample *pending,
                            struct annotation *annotation, GArray *objects)
{
    const sample *s = &pending->sample;
    g_autoptr(GError) error = NULL;
    int line = annotation->line;
    check_image_size(annotation, s, &error);
    for (guint i = 0; i < annotation_get_object_count(annotation) && !error; i++) {
        struct pixel_object item = {
            convert_to_pixels(state, annotation, annotation_get_object(annotation, i), s),
            annotation};
        line = item.object.line;
        if (!isfinite(item.object.rotation))
            fail(&error, ERROR_INVALID_ARGUMENT, "a shape's rotation is not a finite number");
        else if (item.object.labeled.class >= 0)
            clip_label_box(&item.object.labeled.box, s->width, s->height, &error);
        g_array_append_val(objects, item);
    }
    if (!error && objects->len > MAX_BOXES_PER_IMAGE)
        fail(&error, ERROR_INVALID_ARGUMENT, "an image may have at most %d boxes",
             MAX_BOXES_PER_IMAGE);
    if (error)
        reject_sample(state, pending, annotation->file, line, error->message);
}

static bool is_same_object(const struct pixel_object *a, const struct pixel_object *b)
{
    struct labeled_box first = a->object.labeled;
    struct labeled_box second = b->object.labeled;
    if (a->annotation == b->annotation || first.class != second.class)
        return false;
    float smaller_area = MIN(box_area(first.box), box_area(second.box));
    return box_area(box_clip(first.box, second.box)) >= MIN_SAME_OBJECT_OVERLAP * smaller_area;
}

/* An object that an earlier file also has adds no box, though it may add its region to the mask. */
static GArray *select_boxes(const GArray *objects)
{
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(struct labeled_box));
    for (guint i = 0; i < objects->len; i++) {
        const struct pixel_object *item = get_pixel_object(objects, i);
        bool is_repeated = false;
        for (guint j = 0; get_pixel_object(objects, j)->annotation != item->annotation; j++)
            is_repeated |= is_same_object(item, get_pixel_object(objects, j));
        if (item->object.labeled.class >= 0 && !is_repeated)
            g_array_append_val(boxes, item->object.labeled);
    }
    return boxes;
}

static bool is_inside_sibling_object(const GArray *objects, const struct pixel_object *marker)
{
    struct box inner = marker->object.labeled.box;
    for (guint i = 0; i < objects->len; i++) {
        const struct pixel_object *other = get_pixel_object(objects, i);
        struct box box = other->object.labeled.box;
        if (other->annotation == marker->annotation && other->object.labeled.class >= 0 &&
            inner.x_min >= box.x_min && inner.y_min >= box.y_min && inner.x_max <= box.x_max &&
            inner.y_max <= box.y_max)
            return true;
    }
    return false;
}

/* A point or line is dropped with a warning, unless it may mark an object that has no box. */
static void account_for_markers(import_state *state, struct pending_sample *pending,
                                const GArray *objects)
{
    for (guint i = 0; i < objects->len; i++) {
        const struct pixel_object *item = get_pixel_object(objects, i);
        const char *label = item->object.marker_label;
        if (!label)
            continue;
        g_autofree char *reason =
            g_strdup_printf("'%.100s' must be a shape with an area, not a point or a line", label);
        bool may_be_object = !state->located_count || names_find(state->classes, label) >= 0;
        struct annotation *annotation = item->annotation;
        if (may_be_object && !is_inside_sibling_object(objects, item)) {
            reject_sample(state, pending, annotation->file, item->object.line, reason);
            return;
        }
        if (!annotation->is_resolved) {
            add_warning(state, annotation->file->path, item->object.line, "not used: %s", reason);
            annotation->reported_count++;
        }
    }
}

static bool has_region_in_other_file(const GArray *objects, const struct pixel_object *item)
{
    for (guint i = 0; i < objects->len; i++) {
        const struct pixel_object *other = get_pixel_object(objects, i);
        if (has_region(&other->object) && is_same_object(item, other))
            return true;
    }
    return false;
}

static mask *draw_mask_of_objects(const GArray *objects, const sample *s)
{
    bool has_class_region = false;
    for (guint i = 0; i < objects->len; i++) {
        const struct object *object = &get_pixel_object(objects, i)->object;
        has_class_region |= has_region(object) && object->labeled.class >= 0;
    }
    if (!has_class_region)
        return NULL;
    mask *m = mask_new(s->width, s->height, MASK_BACKGROUND);
    /* A plain box does not say which of its pixels show the object. */
    for (guint i = 0; i < objects->len; i++) {
        const struct pixel_object *item = get_pixel_object(objects, i);
        if (item->object.labeled.class >= 0 && !has_region(&item->object) &&
            !has_region_in_other_file(objects, item))
            rasterize_object(m, &item->object, MASK_UNKNOWN);
    }
    for (guint i = 0; i < objects->len; i++) {
        const struct object *object = &get_pixel_object(objects, i)->object;
        if (!object->marker_label && (has_region(object) || object->labeled.class < 0))
            rasterize_object(m, object, get_mask_value(object->labeled.class));
    }
    return m;
}

static bool has_ignored_region(const GArray *objects)
{
    for (guint i = 0; i < objects->len; i++)
        if (get_pixel_object(objects, i)->object.labeled.class == CLASS_IGNORED)
            return true;
    return false;
}

mask *resolve_objects(import_state *state, struct pending_sample *pending)
{
    g_autoptr(GArray) objects = g_array_new(FALSE, FALSE, sizeof(struct pixel_object));
    g_array_set_clear_func(objects, clear_pixel_object);
    for (GSList *node = pending->annotations; node && !pending->rejection; node = node->next)
        collect_objects(state, pending, node->data, objects);
    if (pending->rejection)
        return NULL;
    g_autoptr(GArray) boxes = select_boxes(objects);
    account_for_markers(state, pending, objects);
    for (GSList *node = pending->annotations; node; node = node->next)
        ((struct annotation *)node->data)->is_resolved = true;
    if (pending->rejection)
        return NULL;
    bool may_be_negative =
        !pending->boxes_unknown && !pending->is_doubtful && !has_ignored_region(objects);
    if (boxes->len || may_be_negative)
        pending->sample.boxes = g_steal_pointer(&boxes);
    return pending->mask ? NULL : draw_mask_of_objects(objects, &pending->sample);
}
