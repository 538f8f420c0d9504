/*
 * The state of one import, shared by its stages and private to dataset/. It owns every file, sample
 * and annotation. Only the importing thread uses it, except where images.c says otherwise.
 */
#pragma once

#include "dataset/mask_file.h"
#include "dataset/path_info.h"

enum file_kind { FILE_OTHER, FILE_IMAGE, FILE_MASK, FILE_TEXT, FILE_XML, FILE_JSON };

/* How a file is accounted for in the report. */
enum disposition {
    DISPOSITION_PENDING,
    DISPOSITION_USED,
    DISPOSITION_SKIPPED,  /* a known by-product */
    DISPOSITION_REPORTED, /* named in a warning */
    DISPOSITION_COUNT,
};

struct file {
    char *path;
    struct directory *directory;
    struct file *link_target; /* for a hard link, the file that has the content */
    gint64 size;
    enum file_kind kind;
    enum disposition disposition;

    /* For a label file. A reader frees the content once it has parsed it. */
    char *text; /* NUL-terminated; valid UTF-8, except for FILE_XML, which declares its encoding */
    json_t *json;
    GError *error; /* why it could not be decoded or parsed */
    int error_line;
    bool is_parsed; /* a reader recognized it */

    /* For an image or a mask. */
    bool is_needed;              /* the second pass decodes it */
    bool looks_like_mask;        /* an image with the few flat colors of a label map */
    char *hash;                  /* set once it is stored */
    int width, height;           /* upright */
    struct thumbnail *thumbnail; /* only if the automatic split needs it */
    struct mask_summary mask_summary;
};

/* A sample while its labels are collected. */
struct pending_sample {
    sample sample;
    struct file *image, *mask;
    char *key;           /* the directory's key, then the stem */
    const char *stem;    /* points into `key` */
    GSList *annotations; /* of struct annotation, in the order of their formats */
    struct rejection *rejection;
    bool has_declared_split; /* by a list or a configuration, which label files cannot override */
    bool boxes_unknown;      /* if it has no objects, it is not a negative */
    bool is_doubtful;        /* it may have a label that could not be read */
    bool is_merged;          /* into another sample with the same image */
};

struct import_state {
    GPtrArray *files;                             /* in archive order */
    GPtrArray *samples;                           /* sorted by path */
    GPtrArray *annotations;                       /* in the order read */
    GHashTable *directories;                      /* path -> struct directory */
    GHashTable *samples_by_key, *samples_by_stem; /* -> GSList of struct pending_sample */
    GStringChunk *strings;                        /* for strings that annotations borrow */

    GStrv formats;
    GStrv classes;
    GHashTable *class_indices; /* each spelling seen -> 1 + its index in `classes` */
    bool has_class_list;
    int located_count; /* boxes or masks mark this many leading classes; the rest label images */
    bool is_class_masked[MASK_UNKNOWN];
    GArray *mask_colors;      /* guint32 0xRRGGBB by mask value, if the dataset lists them */
    GHashTable *mask_legends; /* struct directory -> GByteArray of stored value by file value */
    int keypoint_value_count; /* after the box in each YOLO row */
    bool is_voc_zero_based;   /* some VOC file has a corner that the devkit cannot produce */

    json_t *warnings;
    gint64 warning_count;
    gint64 entry_counts[DISPOSITION_COUNT];
    char *first_doubt; /* "file, line N: reason", for the error if the import fails */
};

struct import_state *import_state_new(void);
void import_state_free(struct import_state *state);
typedef struct import_state import_state;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(import_state, import_state_free)

static inline struct file *get_file(const import_state *state, guint index)
{
    return state->files->pdata[index];
}

static inline struct pending_sample *get_pending_sample(const import_state *state, guint index)
{
    return state->samples->pdata[index];
}

static inline struct file *resolve_hard_link(struct file *file)
{
    return file->link_target ? file->link_target : file;
}

/* Whether no stage has parsed or disposed of the file yet. */
static inline bool is_unread(const struct file *file, enum file_kind kind)
{
    return file->kind == kind && !file->is_parsed && file->disposition == DISPOSITION_PENDING;
}

/* For a file that the import cannot do without: fails with file->error, if that is set. */
bool check_file_is_decoded(const struct file *file, GError **error);

/* Marks a label file as parsed and frees its content. */
void finish_file(struct file *file);

/* A table of GSLists of samples. It borrows its keys. */
GHashTable *sample_index_new(void);
void sample_index_add(GHashTable *index, char *key, struct pending_sample *pending);

enum {
    CLASS_INVALID = -1,
    CLASS_IGNORED = -2,    /* labelme's __ignore__: the region's class is unknown */
    CLASS_BACKGROUND = -3, /* labelme's _background_ */
};

/* Returns the index of a class, which is appended if it is new, or CLASS_INVALID with an error. */
int intern_class(import_state *state, const char *name, GError **error);
/* Like intern_class(), but may also return CLASS_IGNORED or CLASS_BACKGROUND. */
int intern_object_class(import_state *state, const char *name, GError **error);
void clear_classes(import_state *state);

/* For a result of intern_object_class() other than CLASS_INVALID. */
guint8 get_mask_value(int class);
