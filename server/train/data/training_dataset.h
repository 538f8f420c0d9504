/*
 * The samples that a job reads, from any number of datasets, mapped to its model's classes. It is
 * built on one thread; after that, any thread may decode its images.
 */
#pragma once

#include "dataset/sample.h"
#include "models/loss.h"
#include "vision/background/background.h"

/* How the labels of one source dataset map to the model's classes. */
struct class_map {
    bool is_class_labeled[MAX_CLASSES];
    bool is_complete;        /* it labels every trained class, so an image with none is negative */
    guint8 mask_values[256]; /* from the dataset's mask values to the model's */
    guint first_item, item_count;
};

/* An item's pixels, no larger than training needs. Reference-counted. */
typedef struct cached_image {
    image *image;
    mask *mask; /* the size of the image, or NULL */
} cached_image;

void cached_image_unref(cached_image *cached);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cached_image, cached_image_unref)

struct dataset_item {
    sample sample;
    gint64 number; /* in its dataset */
    const struct class_map *class_map;
    enum image_label image_label;
    cached_image *cached; /* atomic; NULL until it is loaded, or if the cache is full */
    /* Only a synthetic item has one. It has no files: its pixels and mask are always in `cached`.
     */
    background_input *background;
};

typedef struct training_dataset {
    const model_config *model_config; /* borrowed */
    struct file_reader files;
    GArray *items;                 /* of struct dataset_item */
    GPtrArray *class_maps;         /* one for each source dataset */
    gssize cache_free_bytes;       /* atomic; negative once an image did not fit */
    const struct styling *styling; /* if set, images are stylized as they are loaded */
} training_dataset;

training_dataset *training_dataset_new(const model_config *config, struct file_reader files,
                                       gssize cache_bytes);
void training_dataset_free(training_dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(training_dataset, training_dataset_free)

/* Starts a source dataset with these classes. Items belong to the source that was begun last. */
void training_dataset_begin_source(training_dataset *dataset, char *const *classes);

/* Takes over `s`. `has_image_label`: it had a label, even if not one of the model's classes. */
void training_dataset_add_item(training_dataset *dataset, sample s, bool has_image_label);

/* Moves the items with is_moved[index] to `target`, which has the same sources and no items. */
void training_dataset_move_items(training_dataset *dataset, training_dataset *target,
                                 const bool *is_moved);

/* The same items for another model, without the labels of classes that it lacks, and no cache. */
training_dataset *training_dataset_copy_for_model(const training_dataset *dataset,
                                                  const model_config *config);

bool training_dataset_has_positives(const training_dataset *dataset);
bool training_dataset_has_boxes(const training_dataset *dataset);

/* Gives each item that has only a mask a box around each of its connected regions. */
bool training_dataset_derive_boxes(training_dataset *dataset, GError **error);

static inline struct dataset_item *training_dataset_get_item(const training_dataset *dataset,
                                                             guint index)
{
    return &g_array_index(dataset->items, struct dataset_item, index);
}

/* Item `index` of `count` that are spread evenly over the dataset. */
static inline struct dataset_item *training_dataset_get_spread_item(const training_dataset *dataset,
                                                                    guint index, guint count)
{
    return training_dataset_get_item(dataset, (guint)((gsize)index * dataset->items->len / count));
}

/* The caller owns what these return. */
cached_image *training_dataset_get_cached_image(training_dataset *dataset,
                                                struct dataset_item *item, GError **error);
image *training_dataset_decode_image(const training_dataset *dataset,
                                     const struct dataset_item *item, struct resolution needed,
                                     GError **error);
mask *training_dataset_decode_mask(const training_dataset *dataset, const struct dataset_item *item,
                                   GError **error);
