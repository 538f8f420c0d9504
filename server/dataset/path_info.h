/*
 * What a path in an archive says about its file: its split, its role, and the key that pairs an
 * image with its label files. These functions have no shared state.
 */
#pragma once

#include "dataset/sample.h"

/* For a path or a label file that names no split. */
#define SPLIT_NONE SPLIT_COUNT

enum directory_role {
    ROLE_IMAGES,
    ROLE_LABELS,        /* a PNG here is a mask if an image elsewhere has its stem */
    ROLE_MASKS,         /* every image here is a mask */
    ROLE_VISUALIZATION, /* an image here is an annotated copy if one elsewhere has its stem */
};

/* The comments show the values for "set/images/valid/a". */
struct directory {
    char *path;
    char *key;   /* equal for an image's directory and its label file's: "set/val/a/" */
    GStrv names; /* the components that name neither a split nor a role: "set", "a" */
    enum split split;
    enum directory_role role;
    bool is_unlabeled; /* under unlabeled/, where a missing label file does not mean a negative */
};

struct directory *directory_parse(const char *path);
void directory_free(struct directory *directory);

/* Accepts "val", "Validation", "val2017", "obj_val_data" and the like; otherwise SPLIT_NONE. */
enum split parse_split_name(const char *name);
/* The split that a word of a file's name gives, as in instances_val2017.json. */
enum split find_split_in_file_name(const char *path);

/* Points into `path`. */
const char *path_get_name(const char *path);
/* The name without its last extension. */
char *path_get_stem(const char *path);
/* The next three ignore ASCII case. `extensions` is a space-separated list. */
bool path_has_extension(const char *path, const char *extensions);
bool path_has_image_extension(const char *path);
bool path_is_named(const char *path, const char *name);

/* Valid UTF-8 in NFC, with forward slashes: the form of an archive's paths. */
char *path_normalize(const char *path);
