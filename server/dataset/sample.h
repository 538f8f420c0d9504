/*
 * One image of a dataset and its labels: the representation that every format is parsed into. A
 * sample owns its strings and boxes. These functions have no shared state.
 */
#pragma once

#include "base/json.h"
#include "vision/box.h"

enum split { SPLIT_TRAIN, SPLIT_VAL, SPLIT_TEST, SPLIT_COUNT };

extern const char *const split_names[SPLIT_COUNT];

enum { NO_LABEL = -1, MAX_BOXES_PER_IMAGE = 10000 };

/* Returns a file's content by its hash. */
struct file_reader {
    GBytes *(*read)(void *context, const char *hash, GError **error);
    void *context;
};

/* The origin of labels that a model produced and no person has reviewed. Free it with g_free(). */
struct prelabel {
    float uncertainty; /* from 0 to 1 */
    char model[];      /* "name:version" */
};

/* Reads `labeled_by` and `uncertainty` from an object; NULL if it has no `labeled_by`. */
struct prelabel *prelabel_from_json(const json_t *object);
/* Sets those fields, or removes them if `prelabel` is NULL. */
void prelabel_write_json(const struct prelabel *prelabel, json_t *object);

/* A missing label (NULL or NO_LABEL) is unknown. An empty `boxes` marks a negative. */
typedef struct sample {
    char *name; /* its path in the archive */
    enum split split;
    char *image, *mask; /* content hashes; the mask, if any, is a PNG of struct mask's values */
    int width, height;
    int label;                 /* a class for the whole image */
    GArray *boxes;             /* of struct labeled_box, in upright pixels */
    struct prelabel *prelabel; /* NULL unless a model labeled it */
} sample;

void sample_clear(sample *s);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sample, sample_clear)

json_t *sample_to_json(const sample *s, char *const *classes);

/* Classes are matched by name: boxes of any other are dropped, and such a label is NO_LABEL. */
sample sample_from_json(const json_t *record, char *const *classes);

/* Returns a copy of `record` with the fields of `changes`. New labels are no longer a model's. */
json_t *sample_record_apply_changes(const json_t *record, json_t *changes);

json_t *box_to_json(struct box box);
struct box box_from_json(const json_t *box);

/* Clips a box in pixels to its image and rounds it. Fails if the result is degenerate. */
bool clip_label_box(struct box *box, int width, int height, GError **error);
