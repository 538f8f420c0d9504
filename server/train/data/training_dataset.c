#include "train/data/training_dataset.h"

#include "base/names.h"
#include "models/architecture.h"
#include "train/data/styling.h"
#include "vision/regions.h"

static void clear_cached_image(void *pointer)
{
    cached_image *cached = pointer;
    image_free(cached->image);
    mask_free(cached->mask);
}

void cached_image_unref(cached_image *cached)
{
    g_atomic_rc_box_release_full(cached, clear_cached_image);
}

static void clear_item(void *pointer)
{
    struct dataset_item *item = pointer;
    sample_clear(&item->sample);
    g_free(item->background);
    g_clear_pointer(&item->cached, cached_image_unref);
}

training_dataset *training_dataset_new(const model_config *config, struct file_reader files,
                                       gssize cache_bytes)
{
    training_dataset *dataset = g_new(training_dataset, 1);
    *dataset = (training_dataset){.model_config = config,
                                  .files = files,
                                  .items = g_array_new(FALSE, FALSE, sizeof(struct dataset_item)),
                                  .class_maps = g_ptr_array_new_with_free_func(g_free),
                                  .cache_free_bytes = cache_bytes};
    g_array_set_clear_func(dataset->items, clear_item);
    return dataset;
}

void training_dataset_free(training_dataset *dataset)
{
    g_array_unref(dataset->items);
    g_ptr_array_unref(dataset->class_maps);
    g_free(dataset);
}

void training_dataset_begin_source(training_dataset *dataset, char *const *classes)
{
    struct class_map *map = g_new0(struct class_map, 1);
    map->first_item = dataset->items->len;
    map->mask_values[MASK_UNKNOWN] = MASK_UNKNOWN;

    for (int i = 0; i < names_count(classes); i++) {
        int class = names_find(dataset->model_config->classes, classes[i]);
        if (class < 0)
            continue;
        map->is_class_labeled[class] = true;
        map->mask_values[i + 1] = (guint8)(class + 1);
    }
    map->is_complete = true;
    for (int class = 0; class < dataset->model_config->class_count; class++)
        map->is_complete &=
            map->is_class_labeled[class] || dataset->model_config->is_class_retained[class];
    g_ptr_array_add(dataset->class_maps, map);
}

void training_dataset_add_item(training_dataset *dataset, sample s, bool has_image_label)
{
    struct class_map *map = dataset->class_maps->pdata[dataset->class_maps->len - 1];
    struct dataset_item item = {.sample = s, .class_map = map, .image_label = IMAGE_UNLABELED};
    if (s.label != NO_LABEL || (s.boxes && s.boxes->len))
        item.image_label = IMAGE_POSITIVE;
    else if (map->is_complete && (s.boxes || has_image_label))
        item.image_label = IMAGE_NEGATIVE;
    /* An image that is labeled with some other class has no box of the model's classes. */
    if (item.image_label == IMAGE_NEGATIVE && !s.boxes && dataset->model_config->has_boxes)
        item.sample.boxes = g_array_new(FALSE, FALSE, sizeof(struct labeled_box));
    g_array_append_val(dataset->items, item);
    map->item_count++;
}

static void append_item(training_dataset *dataset, guint source_index, struct dataset_item item)
{
    struct class_map *map = dataset->class_maps->pdata[source_index];
    if (!map->item_count)
        map->first_item = dataset->items->len;
    map->item_count++;
    item.class_map = map;
    g_array_append_val(dataset->items, item);
}

void training_dataset_move_items(training_dataset *dataset, training_dataset *target,
                                 const bool *is_moved)
{
    g_autofree struct dataset_item *items = g_array_steal(dataset->items, NULL);
    for (guint source = 0; source < dataset->class_maps->len; source++) {
        struct class_map *map = dataset->class_maps->pdata[source];
        guint first = map->first_item, end = first + map->item_count;
        map->item_count = 0;
        for (guint i = first; i < end; i++)
            append_item(is_moved[i] ? target : dataset, source, items[i]);
    }
}

static struct class_map *remap_classes(const struct class_map *map, const model_config *from,
                                       const model_config *to)
{
    struct class_map *remapped = g_new0(struct class_map, 1);
    remapped->is_complete = map->is_complete;
    remapped->mask_values[MASK_UNKNOWN] = MASK_UNKNOWN;
    for (int class = 0; class < from->class_count; class++) {
        int new_class = names_find(to->classes, from->classes[class]);
        if (new_class < 0)
            continue;
        remapped->is_class_labeled[new_class] = map->is_class_labeled[class];
        for (int value = 0; value < MASK_UNKNOWN; value++)
            if (map->mask_values[value] == class + 1)
                remapped->mask_values[value] = (guint8)(new_class + 1);
    }
    return remapped;
}

training_dataset *training_dataset_copy_for_model(const training_dataset *dataset,
                                                  const model_config *config)
{
    training_dataset *copy = training_dataset_new(config, dataset->files, 0);
    for (guint source = 0; source < dataset->class_maps->len; source++) {
        const struct class_map *map = dataset->class_maps->pdata[source];
        g_ptr_array_add(copy->class_maps, remap_classes(map, dataset->model_config, config));
        for (guint i = 0; i < map->item_count; i++) {
            const struct dataset_item *item =
                training_dataset_get_item(dataset, map->first_item + i);
            json_auto_t *record = sample_to_json(&item->sample, dataset->model_config->classes);
            append_item(copy, source,
                        (struct dataset_item){.sample = sample_from_json(record, config->classes),
                                              .image_label = item->image_label});
        }
    }
    return copy;
}

bool training_dataset_has_positives(const training_dataset *dataset)
{
    for (guint i = 0; i < dataset->items->len; i++) {
        const struct dataset_item *item = training_dataset_get_item(dataset, i);
        if (item->image_label == IMAGE_POSITIVE || item->sample.mask)
            return true;
    }
    return false;
}

bool training_dataset_has_boxes(const training_dataset *dataset)
{
    for (guint i = 0; i < dataset->items->len; i++) {
        const GArray *boxes = training_dataset_get_item(dataset, i)->sample.boxes;
        if (boxes && boxes->len)
            return true;
    }
    return false;
}

bool training_dataset_derive_boxes(training_dataset *dataset, GError **error)
{
    for (guint i = 0; i < dataset->items->len; i++) {
        struct dataset_item *item = training_dataset_get_item(dataset, i);
        if (!item->sample.mask || item->sample.boxes)
            continue;
        g_autoptr(mask) m = training_dataset_decode_mask(dataset, item, error);
        if (!m)
            return false;
        item->sample.boxes = mask_find_region_boxes(m);
        if (item->sample.boxes->len)
            item->image_label = IMAGE_POSITIVE;
        else if (item->class_map->is_complete)
            item->image_label = IMAGE_NEGATIVE;
    }
    return true;
}

image *training_dataset_decode_image(const training_dataset *dataset,
                                     const struct dataset_item *item, struct resolution needed,
                                     GError **error)
{
    if (item->background)
        return image_resize(item->cached->image, item->sample.width, item->sample.height);
    g_autoptr(GBytes) file = dataset->files.read(dataset->files.context, item->sample.image, error);
    image *decoded = file ? image_decode(file, needed, error) : NULL;
    if (!decoded)
        g_prefix_error(error, "%s: ", item->sample.name);
    return decoded;
}

mask *training_dataset_decode_mask(const training_dataset *dataset, const struct dataset_item *item,
                                   GError **error)
{
    if (item->background)
        return mask_resize(item->cached->mask, item->sample.width, item->sample.height);
    g_autoptr(GBytes) file = dataset->files.read(dataset->files.context, item->sample.mask, error);
    mask *m = file ? mask_decode_png(file, error) : NULL;
    for (gsize i = 0; m && i < (gsize)m->width * m->height; i++)
        m->values[i] = item->class_map->mask_values[m->values[i]];
    return m;
}

static cached_image *load_cached_image(const training_dataset *dataset,
                                       const struct dataset_item *item, GError **error)
{
    const model_config *config = dataset->model_config;
    const sample *s = &item->sample;
    struct dimensions size =
        config->architecture->get_cached_size(config, (struct dimensions){s->width, s->height});
    struct resolution needed = {.long_side = MAX(size.width, size.height),
                                .short_side = MIN(size.width, size.height)};
    g_autoptr(image) decoded = training_dataset_decode_image(dataset, item, needed, error);
    if (!decoded)
        return NULL;
    g_autoptr(cached_image) cached = g_atomic_rc_box_new0(cached_image);
    cached->image = image_resize(decoded, size.width, size.height);
    if (dataset->styling) {
        g_autoptr(image) content_image = cached->image;
        cached->image = styling_apply(dataset->styling, content_image, s->image, error);
        if (!cached->image)
            return NULL;
    }
    if (s->mask && config->mask_count) {
        g_autoptr(mask) full = training_dataset_decode_mask(dataset, item, error);
        if (!full)
            return NULL;
        cached->mask = mask_new(size.width, size.height, 0);
        mask_resample(full, (struct region){0, 0, (float)full->width, (float)full->height},
                      cached->mask->values, size.width, size.width, size.height);
    }
    return g_steal_pointer(&cached);
}

cached_image *training_dataset_get_cached_image(training_dataset *dataset,
                                                struct dataset_item *item, GError **error)
{
    cached_image *cached = g_atomic_pointer_get(&item->cached);
    if (cached)
        return g_atomic_rc_box_acquire(cached);
    cached = load_cached_image(dataset, item, error);
    if (!cached)
        return NULL;
    gssize bytes = (gssize)cached->image->width * cached->image->height * (cached->mask ? 4 : 3);
    bool fits = g_atomic_pointer_add(&dataset->cache_free_bytes, -bytes) >= bytes;
    if (fits && g_atomic_pointer_compare_and_exchange(&item->cached, NULL, cached))
        return g_atomic_rc_box_acquire(cached);
    return cached;
}
