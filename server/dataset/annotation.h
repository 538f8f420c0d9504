/*
 * What one label file says about one image, in the form that every reader in formats/ produces.
 * Readers do not look at images: match.c binds annotations to them, and resolve.c converts their
 * geometry to pixels. The import state owns each annotation. Private to dataset/.
 */
#pragma once

#include "dataset/import_state.h"

/* Where two files label one image, the earlier format's boxes take precedence. */
enum label_format {
    FORMAT_YOLO,
    FORMAT_TABLE,
    FORMAT_VOC,
    FORMAT_CVAT,
    FORMAT_LABELME,
    FORMAT_COCO,
    FORMAT_LABEL_STUDIO,
    FORMAT_MASKS,
    FORMAT_COUNT,
};

/* As the report spells them. */
extern const char *const label_format_names[FORMAT_COUNT];

/* The identity element of box_union(). */
extern const struct box EMPTY_BOX;

/* A binary mask that covers a rectangle of the image. */
struct run_lengths {
    int x, y, width, height;
    bool is_column_major;
    GArray *counts; /* guint32 run lengths, alternately outside and inside, outside first */
};

struct object {
    struct labeled_box labeled; /* its class may also be CLASS_IGNORED or CLASS_BACKGROUND */
    GPtrArray *polygons;        /* each a GArray of floats x, y, x, y... */
    struct run_lengths *runs;   /* an object with neither of these two is a plain box */
    const char *marker_label;   /* set for a point or a line, which has no area and no class */
    float rotation;             /* clockwise degrees about the box's center, in pixel space */
    int line;
    bool rotates_about_corner; /* about the top-left corner instead */
};

enum box_coverage {
    BOXES_UNSPECIFIED, /* it gives only a label for the whole image */
    BOXES_UNKNOWN,     /* the image must not become a negative for lack of a label file */
    BOXES_COMPLETE,    /* `objects` has every object in the image */
};

struct annotation {
    struct file *file;
    const char *image_name;    /* what the file calls the image, if anything */
    const char *subset;        /* the name of a directory that probably holds the image */
    const char *label;         /* for the whole image */
    struct prelabel *prelabel; /* owned; set if a model produced the labels */
    GArray *objects;           /* of struct object; NULL if there is none */
    GError *error;             /* the first, which rejects the image */
    int line;                  /* of the error, or else where the annotation starts */
    int width, height;         /* that the file states, or 0 */
    int entry_count;           /* rows, shapes and labels; the next three are among them */
    int label_count, skipped_count, reported_count;
    enum label_format format;
    enum split split;
    enum box_coverage coverage;
    bool is_named_for_image; /* the file has its image's stem */
    bool is_normalized;      /* coordinates are fractions of the image's size */
    bool is_one_based;       /* the VOC devkit's inclusive pixel indices */
    bool has_several_labels;
    bool is_speculative; /* from add_unparsed_annotation() */
    bool is_bound;       /* to at least one sample */
    bool is_ambiguous;   /* to several, which is valid only if they are copies of one image */
    bool is_resolved;    /* for at least one of them, so its entries are counted */
    bool is_used;        /* by a sample that is stored */
};

/* Appends an annotation with BOXES_COMPLETE. `image_name` may be NULL or empty. */
struct annotation *annotation_new(import_state *state, struct file *file, enum label_format format,
                                  const char *image_name);
void annotation_free(struct annotation *annotation);

/*
 * For a file that could not be parsed: rejects the image that it is named for, if there is one.
 * Otherwise the file remains unread.
 */
void add_unparsed_annotation(import_state *state, struct file *file, enum label_format format,
                             int line, const GError *error);

static inline guint annotation_get_object_count(const struct annotation *annotation)
{
    return annotation->objects ? annotation->objects->len : 0;
}

static inline struct object *annotation_get_object(const struct annotation *annotation, guint index)
{
    return &g_array_index(annotation->objects, struct object, index);
}

/* Records the first error. Takes ownership of `error`, which may be NULL. */
void annotation_set_error(struct annotation *annotation, int line, GError *error);

void annotation_add_label(import_state *state, struct annotation *annotation, const char *label);

/*
 * Takes ownership of `object`'s polygons and runs, even if it fails. The result is valid until the
 * next object is added.
 */
struct object *annotation_add_object(struct annotation *annotation, struct object object,
                                     GError **error);

/* Adds an object with no geometry yet. Fails if `class_name` cannot be a class. */
struct object *annotation_start_object(import_state *state, struct annotation *annotation,
                                       const char *class_name, int line, GError **error);

/* A point or a line through `points`. */
struct object object_new_marker(import_state *state, const char *label, const GArray *points,
                                int line);
void object_clear(struct object *object);

/* Each of these extends the object's box to enclose the new geometry. */
void object_enclose_points(struct object *object, const GArray *points);
bool object_add_polygon(struct object *object, GArray *points, GError **error);
void object_add_ellipse(struct object *object, struct box bounds);
/* Takes ownership of runs.counts. Fails if the runs do not fit in their rectangle. */
bool object_set_runs(struct object *object, struct run_lengths runs, GError **error);

/* Appends `length` pixels to `counts`, a struct run_lengths's array. */
void append_run(GArray *counts, bool is_inside, guint32 length);

/* The box with these opposite corners, in either order. */
struct box box_from_corners(float x1, float y1, float x2, float y2);

/* Returns floats. Fails unless `text` is finite numbers with any of `separators` between them. */
GArray *parse_numbers(const char *text, const char *separators, GError **error);

/* Returns the numbers, or numeric strings, in JSON arrays nested to any depth, as floats. */
GArray *parse_json_numbers(const json_t *array, GError **error);

/* An object's optional `rotation`, a number or a numeric string; NaN if it is anything else. */
float parse_json_rotation(const json_t *object);

/* An image dimension written as an integer, a real or a string; 0 if it is anything else. */
int parse_json_dimension(const json_t *value);

/* A string's text, or a number's or a Boolean's JSON spelling; NULL for anything else. */
char *json_scalar_to_string(const json_t *value);
