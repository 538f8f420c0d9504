#include "train/data/augment.h"

#include "train/data/random.h"

#include <math.h>

static const float MAX_TRANSLATION = 0.1F, MAX_MOSAIC_TRANSLATION = 0.25F;
/* Only COCO's medium objects get the diagonal swap. */
static const float MIN_SWAP_AREA = 32 * 32, MAX_SWAP_AREA = 96 * 96;

struct augmenter {
    training_dataset *dataset;
    const struct augment_config *options;
    GRand *random;
    struct annotated_image *canvas;
};

static struct box get_bounds(const struct annotated_image *annotated)
{
    return (struct box){0, 0, (float)annotated->image->width, (float)annotated->image->height};
}

/* Without boxes to preserve: a random part of the image, stretched over the canvas. */
static bool paste_random_crop(const struct augmenter *a, struct dataset_item *item, GError **error)
{
    g_autoptr(cached_image) cached = training_dataset_get_cached_image(a->dataset, item, error);
    if (!cached)
        return false;
    float size = (float)a->dataset->model_config->size;
    float width = size / random_uniform(a->random, 1 - a->options->scale, 1);
    float height = size / random_uniform(a->random, 1 - a->options->scale, 1);
    float x = random_uniform(a->random, size - width, 0);
    float y = random_uniform(a->random, size - height, 0);
    annotated_image_paste(a->canvas, &(struct annotated_image){.image = cached->image},
                          (struct box){x, y, x + width, y + height}, get_bounds(a->canvas));
    return true;
}

static GArray *scale_boxes(const sample *s, const image *resized)
{
    GArray *boxes = s->boxes ? g_array_copy(s->boxes) : NULL;
    for (guint i = 0; boxes && i < boxes->len; i++) {
        struct box *box = &g_array_index(boxes, struct labeled_box, i).box;
        *box = box_scale(*box, (float)resized->width / (float)s->width,
                         (float)resized->height / (float)s->height);
    }
    return boxes;
}

/* The point of the image, as fractions of its sides, that goes to (x, y) of the canvas. */
struct placement {
    float fraction_x, fraction_y, x, y;
};

static bool paste_scaled(const struct augmenter *a, struct dataset_item *item,
                         struct placement placement, GError **error)
{
    const struct augment_config *options = a->options;
    g_autoptr(cached_image) cached = training_dataset_get_cached_image(a->dataset, item, error);
    if (!cached)
        return false;
    g_autoptr(GArray) boxes = scale_boxes(&item->sample, cached->image);
    struct annotated_image source = {cached->image, cached->mask, boxes}, swapped = {0};
    int long_side = MAX(cached->image->width, cached->image->height);
    float scale = (float)a->dataset->model_config->size / (float)long_side;

    if (boxes && boxes->len == 1 && random_chance(a->random, options->diagonal_swap)) {
        struct box box = g_array_index(boxes, struct labeled_box, 0).box;
        float area = box_area(box) * scale * scale;
        float x = box.x_min + box_width(box) * random_uniform(a->random, 0.25F, 0.75F);
        float y = box.y_min + box_height(box) * random_uniform(a->random, 0.25F, 0.75F);
        if (area >= MIN_SWAP_AREA && area <= MAX_SWAP_AREA)
            source = swapped = annotated_image_swap_diagonals(&source, (int)x, (int)y);
    }

    /* Enlarging or stretching a swapped image would crop off the corners that hold its object. */
    bool is_swapped = swapped.image != NULL;
    scale *= random_uniform(a->random, 1 - options->scale, is_swapped ? 1 : 1 + options->scale);
    float exponent = is_swapped ? 0 : random_uniform(a->random, -1, 1);
    float stretch = sqrtf(powf(1 + options->stretch, exponent));
    struct box target = box_scale(get_bounds(&source), scale * stretch, scale / stretch);
    target = box_translate(target, placement.x - placement.fraction_x * target.x_max,
                           placement.y - placement.fraction_y * target.y_max);
    annotated_image_paste(a->canvas, &source, target, get_bounds(a->canvas));
    annotated_image_clear(&swapped);
    return true;
}

/* From the same source dataset, so that a mosaic's tiles agree on which classes are labeled. */
static struct dataset_item *draw_mosaic_item(const struct augmenter *a, struct dataset_item *first)
{
    const struct class_map *map = first->class_map;
    guint offset = (guint)g_rand_int_range(a->random, 0, (gint32)map->item_count);
    struct dataset_item *other = training_dataset_get_item(a->dataset, map->first_item + offset);
    bool is_compatible = (other->sample.boxes != NULL) == (first->sample.boxes != NULL);
    return is_compatible ? other : first;
}

static bool shows_any_class(const struct annotated_image *annotated)
{
    if (annotated->boxes && annotated->boxes->len)
        return true;
    const mask *m = annotated->mask;
    for (int i = 0; m && i < m->width * m->height; i++)
        if (m->values[i] != MASK_BACKGROUND && m->values[i] != MASK_UNKNOWN)
            return true;
    return false;
}

/* For detectors: one image, scaled and translated, or a mosaic of four that meet at a point. */
static bool paste_for_detection(const struct augmenter *a, struct dataset_item *item,
                                enum image_label *image_label, GError **error)
{
    bool is_localized = item->sample.boxes || item->sample.mask;
    bool is_mosaic = is_localized && random_chance(a->random, a->options->mosaic);
    float max_shift = is_mosaic ? MAX_MOSAIC_TRANSLATION : MAX_TRANSLATION;
    float size = (float)a->dataset->model_config->size;
    float x = size * random_uniform(a->random, 0.5F - max_shift, 0.5F + max_shift);
    float y = size * random_uniform(a->random, 0.5F - max_shift, 0.5F + max_shift);

    bool are_all_negative = true;
    for (int tile = 0; tile < (is_mosaic ? 4 : 1); tile++) {
        struct dataset_item *next = tile ? draw_mosaic_item(a, item) : item;
        struct placement placement = {0.5F, 0.5F, x, y};
        if (is_mosaic)
            placement = (struct placement){(float)(tile & 1), (float)(tile >> 1), x, y};
        if (!paste_scaled(a, next, placement, error))
            return false;
        are_all_negative &= next->image_label == IMAGE_NEGATIVE;
    }
    if (is_localized)
        *image_label = are_all_negative ? IMAGE_NEGATIVE : IMAGE_UNLABELED;
    if (shows_any_class(a->canvas))
        *image_label = IMAGE_POSITIVE;
    return true;
}

bool augment_item(training_dataset *dataset, struct dataset_item *item,
                  const struct augment_config *options, GRand *random, struct augmented_image *out,
                  GError **error)
{
    const model_config *config = dataset->model_config;
    bool is_detector = config->task == TASK_DETECT;
    out->annotated =
        annotated_image_new(config->size, config->size, is_detector && item->sample.boxes,
                            config->mask_count && item->sample.mask);
    out->image_label = item->image_label;
    struct augmenter augmenter = {dataset, options, random, &out->annotated};
    bool is_pasted = is_detector ? paste_for_detection(&augmenter, item, &out->image_label, error)
                                 : paste_random_crop(&augmenter, item, error);
    if (!is_pasted)
        return false;

    bool flips_horizontally = random_chance(random, options->flip_horizontal);
    bool flips_vertically = random_chance(random, options->flip_vertical);
    annotated_image_flip(&out->annotated, flips_horizontally, flips_vertically);
    float hue = random_uniform(random, -options->hue, options->hue);
    float saturation = random_uniform(random, 1 - options->saturation, 1 + options->saturation);
    float value = random_uniform(random, 1 - options->value, 1 + options->value);
    annotated_image_shift_colors(&out->annotated, hue, saturation, value);
    if (random_chance(random, options->grayscale))
        annotated_image_to_grayscale(&out->annotated);
    return true;
}
