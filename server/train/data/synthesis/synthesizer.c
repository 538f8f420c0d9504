#include "train/data/synthesis/synthesizer.h"

#include "base/names.h"
#include "base/parallel.h"
#include "train/data/sampler.h"

/* A slot's clip, which serves `clip_reuse` consecutive steps with a new plume in each. */
struct cached_clip {
    clip *clip;
    gint64 number;
};

struct synthesizer {
    const train_config *config;
    const model_config *structure;
    struct clip_source source;
    int classes[SYNTHETIC_KIND_COUNT]; /* the model's class index for each kind */
    guint slot_count;
    struct cached_clip *slots;
};

static clip *render_clip(void *textures, int size, GRand *random)
{
    return clip_render(textures, size, random);
}

struct clip_source clip_source_for_textures(texture_library *textures)
{
    return (struct clip_source){render_clip, textures};
}

static clip *create_still(void *textures, int size, GRand *random)
{
    static const float PHOTO_FRACTION = 0.3F;
    return random_chance(random, PHOTO_FRACTION) ? clip_crop_photo(textures, size, random)
                                                 : clip_render_still(textures, size, random);
}

struct clip_source clip_source_for_stills(texture_library *textures)
{
    return (struct clip_source){create_still, textures};
}

static bool is_clear_class(const char *name, char *const *positive_classes)
{
    return names_find((char *[]){"smoke", "fire", NULL}, name) < 0 &&
           names_find(positive_classes, name) < 0;
}

int find_clear_class(const model_config *structure, char *const *positive_classes)
{
    for (int class = 0; class < structure->class_count; class++)
        if (is_clear_class(structure->classes[class], positive_classes))
            return class;
    return -1;
}

static bool is_negative(const model_config *structure, const struct dataset_item *item,
                        char *const *positive_classes)
{
    if (structure->task != TASK_CLASSIFY)
        return item->image_label != IMAGE_POSITIVE && !item->sample.mask;
    return item->sample.label != NO_LABEL &&
           is_clear_class(structure->classes[item->sample.label], positive_classes);
}

static bool add_texture(texture_library *textures, const training_dataset *photos,
                        const struct dataset_item *item, char *const *positive_classes,
                        GError **error)
{
    enum { MAX_PHOTO_SIDE = 640 };
    int smoke_class = names_find(photos->model_config->classes, "smoke");
    bool has_smoke_mask = item->sample.mask && item->class_map->is_class_labeled[smoke_class];
    bool is_clear = is_negative(photos->model_config, item, positive_classes);
    if (!has_smoke_mask && !is_clear)
        return true;
    g_autoptr(image) decoded = training_dataset_decode_image(
        photos, item, (struct resolution){.long_side = MAX_PHOTO_SIDE}, error);
    if (!decoded)
        return false;
    float scale = MIN(1, MAX_PHOTO_SIDE / (float)MAX(decoded->width, decoded->height));
    g_autoptr(image) photo = image_resize(decoded, MAX(1, (int)((float)decoded->width * scale)),
                                          MAX(1, (int)((float)decoded->height * scale)));
    if (is_clear) {
        texture_library_add_clear(textures, photo);
        return true;
    }
    g_autoptr(mask) full = training_dataset_decode_mask(photos, item, error);
    if (!full)
        return false;
    g_autoptr(mask) labels = mask_resize(full, photo->width, photo->height);
    texture_library_add_smoke(textures, photo, labels, (guint8)(smoke_class + 1));
    return true;
}

texture_library *texture_library_from_dataset(const training_dataset *photos,
                                              const train_config *config, GError **error)
{
    /* It bounds the memory at about 4 GB. */
    enum { MAX_PHOTO_COUNT = 3000 };
    g_autoptr(texture_library) textures = texture_library_new();
    guint count = MIN(photos->items->len, MAX_PHOTO_COUNT);
    for (guint i = 0; i < count; i++)
        if (!add_texture(textures, photos, training_dataset_get_spread_item(photos, i, count),
                         config->evaluation.positive_classes, error))
            return NULL;
    if (!textures->land->len)
        return fail_null(
            error, ERROR_INVALID_ARGUMENT,
            "synthesis needs photos of land without smoke or fire in the train split "
            "and, for a camera model, in val; one of them has none with enough detail");
    return g_steal_pointer(&textures);
}

synthesizer *synthesizer_new(const train_config *config, const model_config *structure,
                             struct clip_source source)
{
    guint slot_count = (guint)MAX(2, config->batch_size);
    synthesizer *self = g_new(synthesizer, 1);
    *self = (synthesizer){.config = config,
                          .structure = structure,
                          .source = source,
                          .classes = {[SYNTHETIC_SMOKE] = names_find(structure->classes, "smoke"),
                                      [SYNTHETIC_FIRE] = names_find(structure->classes, "fire")},
                          .slot_count = slot_count,
                          .slots = g_new0(struct cached_clip, slot_count)};
    return self;
}

void synthesizer_free(synthesizer *self)
{
    for (guint i = 0; i < self->slot_count; i++)
        g_clear_pointer(&self->slots[i].clip, clip_free);
    g_free(self->slots);
    g_free(self);
}

int synthesizer_get_size(const synthesizer *self)
{
    const model_config *structure = self->structure;
    return structure->backbone->reads_background ? self->config->synthesis.crop : structure->size;
}

/* Gives a sample the model's class indices. */
static struct augmented_image synthesize_labeled(const synthesizer *self, const clip *source,
                                                 GRand *random, float *background_values)
{
    struct synthetic_sample made = synthesize_sample(source, self->config->synthesis.smoke_fraction,
                                                     random, background_values);
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(struct labeled_box));
    int class = self->classes[made.kind];
    if (made.kind != SYNTHETIC_NOTHING) {
        struct labeled_box labeled = {.box = made.box, .class = class};
        g_array_append_val(boxes, labeled);
    }
    for (int i = 0; i < made.mask->width * made.mask->height; i++)
        if (made.mask->values[i] == 1)
            made.mask->values[i] = (guint8)(class + 1);
    return (struct augmented_image){
        .annotated = {.image = made.frame, .mask = made.mask, .boxes = boxes},
        .image_label = boxes->len ? IMAGE_POSITIVE : IMAGE_NEGATIVE};
}

static const clip *get_slot_clip(synthesizer *self, gint64 step, guint slot)
{
    const train_config *config = self->config;
    /* Slots renew their clips in turn, so that every step costs the same. */
    gint64 number = (step + slot) / config->synthesis.clip_reuse;
    struct cached_clip *cached = &self->slots[slot];
    if (!cached->clip || cached->number != number) {
        g_autoptr(GRand) random = random_stream_open(config->seed, STREAM_CLIP, number, slot);
        g_clear_pointer(&cached->clip, clip_free);
        cached->clip =
            self->source.create(self->source.context, synthesizer_get_size(self), random);
        cached->number = number;
    }
    return cached->clip;
}

/* `sky` or `land` by what most of the view is; without those, the first clear class. */
static int select_clear_class(const synthesizer *self, const struct view_geometry *geometry)
{
    static const float MIN_SKY_FRACTION = 0.65F;
    float sky_fraction = 0;
    for (int x = 0; x < geometry->size; x++)
        sky_fraction += (float)geometry->skyline[x] / (float)(geometry->size * geometry->size);
    int named =
        names_find(self->structure->classes, sky_fraction >= MIN_SKY_FRACTION ? "sky" : "land");
    return named >= 0
               ? named
               : find_clear_class(self->structure, self->config->evaluation.positive_classes);
}

/*
 * A detector's classification head averages the whole image, and cannot see a small plume. If such
 * images were positives, it would learn to give every landscape a high probability.
 */
static bool is_plume_small(const struct annotated_image *still)
{
    static const float MIN_AREA_FRACTION = 0.08F;
    float min_area = MIN_AREA_FRACTION * (float)(still->image->width * still->image->height);
    return still->boxes->len &&
           box_area(g_array_index(still->boxes, struct labeled_box, 0).box) < min_area;
}

int synthesizer_load_slot(synthesizer *self, gint64 step, guint slot,
                          struct augmented_image *output, float *background_values)
{
    const clip *source = get_slot_clip(self, step, slot);
    g_autoptr(GRand) random = random_stream_open(self->config->seed, STREAM_AUGMENT, step, slot);
    *output = synthesize_labeled(self, source, random, background_values);
    /* A batch's masks have one size, and those of real images are not reduced. */
    if (clip_is_still(source))
        g_clear_pointer(&output->annotated.mask, mask_free);
    if (self->structure->task != TASK_CLASSIFY) {
        if (clip_is_still(source) && is_plume_small(&output->annotated))
            output->image_label = IMAGE_UNLABELED;
        return NO_LABEL;
    }
    return output->image_label == IMAGE_POSITIVE ? self->classes[SYNTHETIC_SMOKE]
                                                 : select_clear_class(self, &source->geometry);
}

struct dataset_context {
    const synthesizer *synthesizer;
    training_dataset *dataset;
    guint stream;
};

static bool fill_item(void *pointer, guint index, G_GNUC_UNUSED GError **error)
{
    const struct dataset_context *context = pointer;
    const synthesizer *self = context->synthesizer;
    int size = synthesizer_get_size(self);
    /* Not the job's seed, so that jobs with equal settings are scored on equal samples. */
    g_autoptr(GRand) random = random_stream_open(0, STREAM_SYNTHETIC_SET, context->stream, index);
    g_autoptr(clip) source = self->source.create(self->source.context, size, random);
    background_input *input = background_input_new(source->history);
    struct augmented_image made = synthesize_labeled(self, source, random, input->values);

    struct dataset_item *item = training_dataset_get_item(context->dataset, index);
    item->sample.width = item->sample.height = size;
    item->sample.boxes = g_steal_pointer(&made.annotated.boxes);
    item->image_label = made.image_label;
    item->background = input;
    item->cached = g_atomic_rc_box_new0(cached_image);
    item->cached->image = g_steal_pointer(&made.annotated.image);
    item->cached->mask = mask_resize(made.annotated.mask, size, size);
    annotated_image_clear(&made.annotated);
    return true;
}

training_dataset *synthesizer_create_dataset(synthesizer *self, guint count, guint stream)
{
    training_dataset *dataset = training_dataset_new(self->structure, (struct file_reader){0}, 0);
    training_dataset_begin_source(dataset, self->structure->classes);
    for (guint i = 0; i < count; i++) {
        sample empty = {.name = g_strdup_printf("synthetic/%u", i), .label = NO_LABEL};
        training_dataset_add_item(dataset, empty, false);
    }
    parallel_for(count, fill_item, &(struct dataset_context){self, dataset, stream}, NULL);
    return dataset;
}
