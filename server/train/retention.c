#include "train/retention.h"

#include "base/parallel.h"
#include "models/architecture.h"
#include "train/data/rehearsal.h"

enum { LABELED_IMAGES_PER_REHEARSAL_IMAGE = 4 };

struct rehearsal_batch {
    const batch_source *data;
    gint64 step;
    float *input; /* [count,size,size,3] */
    struct train_target *targets;
};

static bool generate_slot(void *context, guint slot, GError **error)
{
    const struct rehearsal_batch *b = context;
    g_autoptr(GRand) random =
        random_stream_open(b->data->config->seed, STREAM_REHEARSAL, b->step, slot);
    bool has_overlay;
    g_autoptr(image) generated =
        rehearsal_generate_image(b->data->labeled, random, &has_overlay, error);
    if (!generated)
        return false;
    gsize area = (gsize)generated->width * generated->height;
    model_normalize(generated->pixels, b->input + slot * area * 3, area);
    b->targets[slot].image_label = has_overlay ? IMAGE_POSITIVE : IMAGE_UNLABELED;
    return true;
}

bool retention_compute_loss(scope *s, const struct student *student, const model *parent,
                            const batch_source *data, gint64 step, struct loss *loss,
                            GError **error)
{
    const model_config *config = student->model_config;
    int count = MAX(2, data->batch_size / LABELED_IMAGES_PER_REHEARSAL_IMAGE), size = config->size;
    g_autofree float *input = g_new(float, (gsize)count * size * size * 3);
    g_autofree struct train_target *targets = g_new0(struct train_target, count);
    struct rehearsal_batch b = {data, step, input, targets};
    tensor *outputs[GRAPH_MAX_OUTPUTS], *parent_outputs[GRAPH_MAX_OUTPUTS];
    if (!parallel_for((guint)count, generate_slot, &b, error) ||
        !infer_batch(s, parent->engine, parent->graph, (struct image_batch){input, count, size},
                     parent_outputs, error))
        return false;

    tensor *images = t_images(s, input, count, size, size);
    struct forward_options options = {.outputs = ~student->net->frozen_outputs};
    network_forward(s, student->net, &images, options, outputs);
    if (!scope_check(s, error))
        return false;
    struct loss_inputs inputs = {.model_config = config,
                                 .loss_config = &student->config->loss,
                                 .outputs = outputs,
                                 .teacher_outputs = parent_outputs,
                                 .targets = targets,
                                 .target_count = count};
    tensor *distance = config->architecture->compute_retention_loss(s, &inputs, parent->config);
    *loss = (struct loss){0};
    if (distance)
        loss_add(s, loss, "retention_loss", distance, student->config->retention_weight);
    return true;
}
