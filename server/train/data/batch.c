#include "train/data/batch.h"

#include "base/parallel.h"
#include "models/model.h"

batch_source batch_source_create(const train_config *config, training_dataset *labeled,
                                 training_dataset *domain, synthesizer *synthetic)
{
    bool is_all_synthetic = labeled->model_config->backbone->reads_background;
    int item_count = is_all_synthetic ? config->synthesis.epoch_samples : (int)labeled->items->len;
    /* Batch norm needs at least two images. */
    int batch_size = MAX(2, MIN(config->batch_size, item_count));
    int synthetic_count = (int)ceilf(config->synthesis.batch_fraction * (float)batch_size);
    int real_count = is_all_synthetic ? 0 : MAX(1, batch_size - synthetic_count);
    int items_per_step = is_all_synthetic ? batch_size : real_count;
    return (batch_source){
        .config = config,
        .labeled = labeled,
        .domain = domain,
        .synthesizer = synthetic,
        .size = synthetic ? synthesizer_get_size(synthetic) : labeled->model_config->size,
        .batch_size = batch_size,
        .real_count = real_count,
        .steps_per_epoch = (item_count + items_per_step - 1) / items_per_step,
        .labeled_order = {.seed = config->seed,
                          .stream = STREAM_ORDER,
                          .item_count = labeled->items->len},
        .domain_order = {.seed = config->seed,
                         .stream = STREAM_DOMAIN_ORDER,
                         .item_count = domain ? domain->items->len : 0},
    };
}

void batch_source_clear(batch_source *source)
{
    sampler_clear(&source->labeled_order);
    sampler_clear(&source->domain_order);
}

struct load_context {
    const batch_source *source;
    batch *batch;
    const guint *item_indices; /* by slot */
};

static gsize count_background_values(int size)
{
    return (gsize)size * size / BACKGROUND_STRIDE / BACKGROUND_STRIDE * BACKGROUND_CHANNELS;
}

static void synthesize_slot(const batch_source *source, batch *b, guint slot)
{
    static const bool ALL_CLASSES[MAX_CLASSES] = {[0 ... MAX_CLASSES - 1] = true};
    float *background_values =
        b->background_values ? b->background_values + slot * count_background_values(source->size)
                             : NULL;
    b->targets[slot].label = synthesizer_load_slot(source->synthesizer, b->step, slot,
                                                   &b->images[slot], background_values);
    b->targets[slot].is_class_labeled = ALL_CLASSES;
}

static bool augment_slot(const struct load_context *context, guint slot, GError **error)
{
    const batch_source *source = context->source;
    batch *b = context->batch;
    training_dataset *dataset = (int)slot < b->labeled_count ? source->labeled : source->domain;
    struct dataset_item *item = training_dataset_get_item(dataset, context->item_indices[slot]);
    b->targets[slot].label = item->sample.label;
    b->targets[slot].is_class_labeled = item->class_map->is_class_labeled;
    g_autoptr(GRand) random =
        random_stream_open(source->config->seed, STREAM_AUGMENT, b->step, slot);
    return augment_item(dataset, item, &source->config->augment, random, &b->images[slot], error);
}

static bool load_slot(void *pointer, guint slot, GError **error)
{
    const struct load_context *context = pointer;
    const batch_source *source = context->source;
    batch *b = context->batch;
    if ((int)slot >= source->real_count && (int)slot < b->labeled_count)
        synthesize_slot(source, b, slot);
    else if (!augment_slot(context, slot, error))
        return false;

    const struct augmented_image *loaded = &b->images[slot];
    b->targets[slot].image_label = loaded->image_label;
    b->targets[slot].boxes = loaded->annotated.boxes;
    b->targets[slot].mask = loaded->annotated.mask;
    gsize area = (gsize)source->size * source->size;
    model_normalize(loaded->annotated.image->pixels, b->input + slot * area * 3, area);
    return true;
}

/* By slot. An epoch's last batch wraps around its permutation, so that it is full. */
static guint *sample_item_indices(batch_source *source, const batch *b)
{
    gint64 epoch = b->step / source->steps_per_epoch;
    guint step = (guint)(b->step % source->steps_per_epoch);
    guint *indices = g_new0(guint, b->image_count);
    for (int i = 0; i < source->real_count; i++)
        indices[i] =
            sampler_get_index(&source->labeled_order, epoch, step * source->real_count + i);
    for (int i = 0; i < b->image_count - b->labeled_count; i++)
        indices[b->labeled_count + i] =
            sampler_get_index(&source->domain_order, epoch, step * b->labeled_count + i);
    return indices;
}

batch *batch_load(batch_source *source, gint64 step, GError **error)
{
    int count = source->domain ? 2 * source->batch_size : source->batch_size;
    int size = source->size;
    g_autoptr(batch) b = g_new(batch, 1);
    *b = (batch){.step = step,
                 .labeled_count = source->batch_size,
                 .image_count = count,
                 .images = g_new0(struct augmented_image, count),
                 .targets = g_new0(struct train_target, count),
                 .input = g_new(float, (gsize)count * size * size * 3),
                 .owner = device_open_scope((struct scope_options){0})};
    if (source->labeled->model_config->backbone->reads_background)
        b->background_values = g_new(float, count *count_background_values(size));
    g_autofree guint *item_indices = sample_item_indices(source, b);
    struct load_context context = {source, b, item_indices};
    if (!parallel_for((guint)count, load_slot, &context, error))
        return NULL;
    b->device_inputs[0] = t_images(b->owner, b->input, count, size, size);
    int side = size / BACKGROUND_STRIDE;
    if (b->background_values)
        b->device_inputs[1] = t_from_channels_last(b->owner, b->background_values,
                                                   SHAPE(count, side, side, BACKGROUND_CHANNELS));
    return scope_check(b->owner, error) ? g_steal_pointer(&b) : NULL;
}

void batch_free(batch *b)
{
    for (int i = 0; i < b->image_count; i++)
        annotated_image_clear(&b->images[i].annotated);
    g_free(b->images);
    g_free(b->targets);
    g_free(b->input);
    g_free(b->background_values);
    scope_close(b->owner);
    g_free(b);
}
