#include "train/student.h"

#include "models/architecture.h"

static struct image_batch get_images(const struct student *student, const batch *b)
{
    return (struct image_batch){b->input, b->image_count, student->model_config->size};
}

static bool run_teacher(scope *s, const struct student *student, const batch *b, tensor **outputs,
                        GError **error)
{
    const model *teacher = student->teacher;
    if (!student->teacher_runner)
        return infer_batch(s, teacher->engine, teacher->graph, get_images(student, b), outputs,
                           error);
    g_autoptr(scope) teacher_scope =
        device_open_scope((struct scope_options){.bfloat16 = device_prefers_bfloat16()});
    cuda_graph_cache_forward(teacher_scope, student->teacher_runner, b->device_inputs,
                             (struct forward_options){.outputs = ~0U}, outputs);
    /* The outputs are copied, because the student's pass reuses the CUDA graphs' memory pool. */
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++)
        outputs[i] = outputs[i] ? t_mul_scalar(s, outputs[i], 1) : NULL;
    return scope_check(teacher_scope, error);
}

/* Batch norm momentum warm-up: at least 5 / (10 + step) while step < 160. */
static float get_min_momentum(gint64 step)
{
    enum { WARMUP_STEPS = 160 };
    return step < WARMUP_STEPS ? 5 / (10 + (float)step) : 0;
}

static bool run_student(scope *s, const struct student *student, const batch *b,
                        unsigned unused_outputs, tensor **outputs, GError **error)
{
    frozen_part *frozen = student->frozen;
    if (frozen && !frozen_part_run(s, frozen, get_images(student, b), error))
        return false;
    /* On a GPU, a second CUDA graph would cost more in memory than it saved in time. */
    struct forward_options options = {.outputs = device_is_gpu() ? ~0U : ~unused_outputs,
                                      .training = !student->freezes_norm_stats,
                                      .min_momentum = get_min_momentum(b->step),
                                      .precomputed = frozen ? &frozen->precomputed : NULL};
    cuda_graph_cache_forward(s, student->runner, b->device_inputs, options, outputs);
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++)
        if (unused_outputs & 1U << i)
            outputs[i] = NULL;
    return scope_check(s, error);
}

bool student_compute_loss(scope *s, const struct student *student, const batch *b, double progress,
                          struct loss *loss, GError **error)
{
    const struct architecture *architecture = student->model_config->architecture;
    tensor *outputs[GRAPH_MAX_OUTPUTS], *teacher_outputs[GRAPH_MAX_OUTPUTS];
    struct loss_inputs inputs = {
        .model_config = student->model_config,
        .loss_config = &student->config->loss,
        .net = student->net,
        .images = b->device_inputs[0],
        .outputs = outputs,
        .teacher_outputs = student->teacher ? teacher_outputs : NULL,
        .targets = b->targets,
        .target_count = b->labeled_count,
        .progress = progress,
    };
    unsigned unused_outputs =
        architecture->get_unused_outputs ? architecture->get_unused_outputs(&inputs) : 0;
    unused_outputs |= student->net->frozen_outputs;
    g_autoptr(GRand) random = random_stream_open(student->config->seed, STREAM_DROPOUT, b->step, 0);
    scope_seed(s, g_rand_int(random));

    if (student->teacher && !run_teacher(s, student, b, teacher_outputs, error))
        return false;
    if (!run_student(s, student, b, unused_outputs, outputs, error))
        return false;
    *loss = architecture->compute_loss(s, &inputs);
    return true;
}
