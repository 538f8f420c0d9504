/* The train job: fetches its datasets and models, trains, and publishes the result. */
#include "worker/train_task.h"

#include "base/settings.h"
#include "models/backbones/normalization.h"
#include "net/server_client.h"
#include "train/card.h"
#include "train/data/styling.h"
#include "train/evaluate.h"
#include "train/holdout.h"
#include "worker/inputs.h"
#include "worker/reporter.h"
#include "worker/synthetic_inputs.h"
#include "worker/tasks.h"

/* What a job reads from the server. Each is NULL if the job has none. */
typedef struct train_inputs {
    training_dataset *labeled, *validation;
    training_dataset *domain;       /* a classifier's second domain, or a stylizer's styles */
    training_dataset *style_images; /* for `styling`, which then generates `domain` */
    struct styling styling;
    texture_library *textures; /* for `synthesizer` */
    synthesizer *synthesizer;
    model *parent, *teacher;
} train_inputs;

static void clear_train_inputs(train_inputs *inputs)
{
    g_clear_pointer(&inputs->labeled, training_dataset_free);
    g_clear_pointer(&inputs->validation, training_dataset_free);
    g_clear_pointer(&inputs->domain, training_dataset_free);
    g_clear_pointer(&inputs->style_images, training_dataset_free);
    g_clear_pointer(&inputs->styling.stylizer, model_unref);
    g_clear_pointer(&inputs->parent, model_unref);
    g_clear_pointer(&inputs->teacher, model_unref);
    g_clear_pointer(&inputs->synthesizer, synthesizer_free);
    g_clear_pointer(&inputs->textures, texture_library_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(train_inputs, clear_train_inputs)

static weights *create_initial_weights(const train_config *config, const graph *g,
                                       const model *parent, GError **error)
{
    g_autoptr(weights) values = graph_initial_weights(g, config->seed);
    if (parent) {
        graph_transfer_weights(g, values, parent->graph, parent->weights);
    } else if (backbone_is_pretrained(config->backbone)) {
        g_autofree char *path = g_strconcat("/v1/backbones/", config->backbone, NULL);
        g_autoptr(GBytes) file = server_client_long_poll(path, error);
        g_autoptr(weights) pretrained = file ? safetensors_read(file, error) : NULL;
        if (!pretrained)
            return NULL;
        backbone_fold_normalization(config->backbone, pretrained);
        if (!backbone_load(g, values, pretrained, error))
            return NULL;
    }
    return g_steal_pointer(&values);
}

/* The AFN paper's second domain: the training images, each stylized when it is first needed. */
static bool fetch_stylized_domain(train_inputs *inputs, const train_config *config,
                                  const model_config *structure, gssize cache_bytes, GError **error)
{
    inputs->style_images = fetch_dataset(structure, config->styles, NULL, 0, error);
    if (!inputs->style_images)
        return false;
    inputs->styling =
        (struct styling){fetch_model(config->stylizer, error), inputs->style_images, config->seed};
    if (!inputs->styling.stylizer)
        return false;
    inputs->domain = fetch_datasets(structure, config->datasets, "train", cache_bytes, error);
    if (!inputs->domain)
        return false;
    inputs->domain->styling = &inputs->styling;
    return true;
}

static bool fetch_domain(train_inputs *inputs, const train_config *config,
                         const model_config *structure, gssize cache_bytes, GError **error)
{
    if (config->stylizer)
        return fetch_stylized_domain(inputs, config, structure, cache_bytes, error);
    if (structure->task == TASK_STYLIZE)
        inputs->domain = fetch_dataset(structure, config->styles, NULL, cache_bytes, error);
    else
        inputs->domain = fetch_dataset(structure, config->domain, "train", cache_bytes, error);
    return inputs->domain != NULL;
}

static bool fetch_camera_model_inputs(train_inputs *inputs, const train_config *config,
                                      const model_config *structure, GError **error)
{
    g_auto(synthetic_inputs) synthetic = {0};
    if (!synthetic_inputs_fetch(&synthetic, config, structure, error))
        return false;
    inputs->textures = g_steal_pointer(&synthetic.textures);
    inputs->synthesizer = g_steal_pointer(&synthetic.synthesizer);
    inputs->labeled = g_steal_pointer(&synthetic.calibration);
    inputs->validation = g_steal_pointer(&synthetic.validation);
    return true;
}

static bool fetch_train_inputs(train_inputs *inputs, const train_config *config,
                               const model_config *structure, GError **error)
{
    if (config->parent) {
        inputs->parent = fetch_model(config->parent, error);
        if (!inputs->parent)
            return false;
    }
    if (structure->backbone->reads_background)
        return fetch_camera_model_inputs(inputs, config, structure, error);
    bool is_stylizer = structure->task == TASK_STYLIZE;
    bool has_domain = structure->has_domain_discriminator || is_stylizer;
    gssize cache_bytes = settings.cache_mb * MEGABYTE / (has_domain ? 2 : 1);
    inputs->labeled = fetch_datasets(structure, config->datasets, "train", cache_bytes, error);
    if (!inputs->labeled)
        return false;
    /* A stylizer's content images need no labels, so they may have no validation split. */
    const char *validation_split = is_stylizer ? "train" : "val";
    inputs->validation = fetch_datasets(structure, config->datasets, validation_split, 0, error);
    if (!inputs->validation)
        return false;

    if (!inputs->validation->items->len)
        hold_out_events(inputs->labeled, inputs->validation);

    if (config->synthesis.batch_fraction > 0) {
        inputs->textures = texture_library_from_dataset(inputs->labeled, config, error);
        if (!inputs->textures)
            return false;
        inputs->synthesizer =
            synthesizer_new(config, structure, clip_source_for_stills(inputs->textures));
    }
    if (config->teacher) {
        inputs->teacher = fetch_model(config->teacher, error);
        if (!inputs->teacher || (device_is_gpu() && !model_get_network(inputs->teacher, error)))
            return false;
    }
    if (has_domain)
        return fetch_domain(inputs, config, structure, cache_bytes, error);
    /* A detector that is trained on no box detects nothing, so derive boxes from the masks. */
    if (structure->has_boxes && !training_dataset_has_boxes(inputs->labeled))
        return training_dataset_derive_boxes(inputs->labeled, error) &&
               training_dataset_derive_boxes(inputs->validation, error);
    return true;
}

static bool on_baseline_progress(void *context, G_GNUC_UNUSED guint done_count,
                                 G_GNUC_UNUSED guint total_count, GError **error)
{
    const struct train_job *job = context;
    return job->callbacks.check_cancelled(error);
}

/* The starting model's scores on the job's validation images. Camera models share their classes. */
static json_t *evaluate_parent(struct train_job *job, GError **error)
{
    g_autoptr(training_dataset) validation =
        job->model_config->backbone->reads_background
            ? NULL
            : training_dataset_copy_for_model(job->validation, job->parent->config);
    struct evaluation evaluation = {.model = job->parent,
                                    .dataset = validation ? validation : job->validation,
                                    .style_images = job->domain,
                                    .config = &job->config->evaluation,
                                    .on_progress = on_baseline_progress,
                                    .context = job};
    g_autoptr(metrics) scores = evaluate_model(evaluation, error);
    return scores ? metrics_to_json(scores) : NULL;
}

static void add_validation_warnings(json_t *card, const struct train_job *job)
{
    if (job->validation == job->labeled)
        card_add_warning(card, "there were too few separate alerts to hold any out, so these "
                               "scores are on the training images");
    if (job->model_config->task == TASK_DETECT && !training_dataset_has_positives(job->validation))
        card_add_warning(card,
                         "the validation images have no positives, so nothing measured whether "
                         "this model still detects them; evaluate it before you use it");
}

weights *run_train_job(const struct run_claim *claim, struct train_job job, json_t **card,
                       GError **error)
{
    g_autoptr(graph) g = model_config_build_graph(job.model_config);
    g_autoptr(GBytes) checkpoint =
        claim->has_checkpoint ? fetch_checkpoint(claim->id, error) : NULL;
    g_autoptr(weights) initial_weights =
        claim->has_checkpoint ? NULL : create_initial_weights(job.config, g, job.parent, error);
    if (!checkpoint && !initial_weights)
        return NULL;
    job.graph = g;
    job.checkpoint = checkpoint;
    job.initial_weights = initial_weights;
    job.thread_count = settings.threads;
    job.callbacks = reporter_get_callbacks();

    /* First, so that it counts toward the time limit. */
    json_auto_t *parent_metrics = job.parent ? evaluate_parent(&job, error) : NULL;
    if (job.parent && !parent_metrics)
        return NULL;
    weights *values = train_model(job, card, error);
    if (values && job.parent)
        card_set_baseline(*card, job.config->parent, parent_metrics);
    if (values)
        add_validation_warnings(*card, &job);
    return values;
}

bool task_train(const struct run_claim *claim, GError **error)
{
    gint64 started_at = g_get_monotonic_time();
    g_autoptr(train_config) config = train_config_from_json(claim->settings);
    json_auto_t *initial_card = train_config_to_card(config);
    g_autoptr(model_config) structure = model_config_from_card(initial_card, error);
    if (!structure)
        return false;
    structure->has_domain_discriminator = config->domain || config->stylizer;
    g_auto(train_inputs) inputs = {0};
    if (!fetch_train_inputs(&inputs, config, structure, error))
        return false;

    struct train_job job = {.config = config,
                            .model_config = structure,
                            .labeled = inputs.labeled,
                            .validation =
                                inputs.validation->items->len ? inputs.validation : inputs.labeled,
                            .synthesizer = inputs.synthesizer,
                            .parent = inputs.parent,
                            .domain = inputs.domain,
                            .teacher = inputs.teacher,
                            .started_at = started_at};
    json_auto_t *card = NULL;
    g_autoptr(weights) values = run_train_job(claim, job, &card, error);
    g_autoptr(GBytes) file = values ? model_write(card, values, error) : NULL;
    return reporter_publish("model", file, error);
}
