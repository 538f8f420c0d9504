#include "train/trainer.h"

#include "models/architecture.h"
#include "train/card.h"
#include "train/checkpoint.h"
#include "train/data/loader.h"
#include "train/evaluate.h"
#include "train/quantization.h"
#include "train/retention.h"

#include <math.h>

struct trainer {
    struct train_job job;
    struct training_state state;
    struct student student;
    optimizer *optimizer;
    batch_source *data;
    loader loader;
    double earlier_seconds;    /* spent by the runs before this one */
    double checkpoint_seconds; /* state.seconds at the last checkpoint */
    double step_seconds;       /* a moving average over `timed_step_count` steps */
    int timed_step_count;
};

static double get_seconds_since(gint64 start)
{
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

/* The epoch of the next step, from 1. */
static int get_epoch(const struct trainer *t)
{
    return (int)(t->state.step / t->data->steps_per_epoch) + 1;
}

/* The fraction of the epochs or of the time limit that is used, whichever is greater. */
static double get_progress(const struct trainer *t)
{
    const train_config *config = t->job.config;
    double progress = 0;
    if (config->epoch_count > 0)
        progress = (double)t->state.step / (config->epoch_count * t->data->steps_per_epoch);
    if (config->time_limit_seconds > 0) {
        /* The last validation and quantization must also fit within the limit. */
        double usable_seconds =
            config->time_limit_seconds - 4 * t->state.validation_seconds - t->step_seconds;
        progress = MAX(progress, t->state.seconds / MAX(usable_seconds, 1e-3));
    }
    return MIN(1, progress);
}

static void report_progress(const struct trainer *t, int epoch)
{
    const train_config *config = t->job.config;
    double eta_seconds = INFINITY;
    if (config->epoch_count > 0) {
        double steps_left = config->epoch_count * t->data->steps_per_epoch - (double)t->state.step;
        double validations_left = config->epoch_count - epoch + 1;
        eta_seconds = steps_left * t->step_seconds + validations_left * t->state.validation_seconds;
    }
    if (config->time_limit_seconds > 0)
        eta_seconds = MIN(eta_seconds, config->time_limit_seconds - t->state.seconds);
    t->job.callbacks.set_progress(
        (struct job_progress){.epoch = epoch,
                              .fraction = get_progress(t),
                              .images_per_second = t->data->batch_size / t->step_seconds,
                              .eta_seconds = MAX(eta_seconds, 0)});
}

static void log_value(struct trainer *t, struct step_record *record, const char *name, float value)
{
    value_means_add(&t->state.epoch_means, name, value);
    value_means_add(&record->values, name, value);
}

static bool uses_bfloat16(const train_config *config)
{
    return config->precision == PRECISION_BF16 ||
           (config->precision == PRECISION_AUTO && device_prefers_bfloat16());
}

static bool run_step(struct trainer *t, GError **error)
{
    const train_config *config = t->job.config;
    g_autoptr(batch) b = loader_get_batch(&t->loader, t->state.step, error);
    if (!b)
        return false;
    double progress = get_progress(t);
    struct step_record record = {.step = t->state.step + 1, .epoch = get_epoch(t)};
    record.learning_rate = optimizer_get_learning_rate(&config->optimizer, progress, record.epoch);
    g_autoptr(scope) s = device_open_scope(
        (struct scope_options){.gradients = true, .bfloat16 = uses_bfloat16(config)});
    struct loss loss, retention = {0};
    if (!student_compute_loss(s, &t->student, b, progress, &loss, error))
        return false;
    bool is_summed = t->job.model_config->architecture->sums_loss_over_batch;
    double loss_scale = is_summed ? t->data->batch_size : 1;
    if (loss.total)
        cuda_graph_cache_backward(s, t->student.runner, t_mul_scalar(s, loss.total, loss_scale));
    if (config->retention_weight > 0 &&
        !retention_compute_loss(s, &t->student, t->job.parent, t->data, t->state.step, &retention,
                                error))
        return false;
    if (retention.total) {
        t_backward(s, t_mul_scalar(s, retention.total, loss_scale));
        loss_add(s, &loss, "retention_loss", retention.terms[0].value, config->retention_weight);
    }

    float total = 0, gradient_norm = 0;
    if (loss.total) {
        gradient_norm = optimizer_step(s, t->optimizer, record.step, record.learning_rate);
        total = t_item(s, loss.total);
    }
    if (!scope_check(s, error))
        return false;
    if (!isfinite(total) || !isfinite(gradient_norm))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the loss became NaN or infinite at step %d; try a lower 'learning_rate'",
                    (int)record.step);

    log_value(t, &record, "loss", total);
    for (int i = 0; i < loss.term_count; i++)
        log_value(t, &record, loss.terms[i].name, t_item(s, loss.terms[i].value));
    t->job.callbacks.log_step(&record);
    t->state.step = record.step;
    return true;
}

static void keep_if_best(struct trainer *t, const model *candidate, const metrics *scores,
                         int epoch)
{
    struct training_state *state = &t->state;
    if (state->best_card) {
        g_autoptr(metrics) best_scores = card_get_metrics(state->best_card);
        if (compute_fitness(scores, t->job.model_config) <
            compute_fitness(best_scores, t->job.model_config))
            return;
    }
    json_decref(state->best_card);
    g_clear_pointer(&state->best_weights, weights_unref);
    state->best_weights = weights_ref(candidate->weights);
    state->best_card = train_config_to_card(t->job.config);
    card_set_best_epoch(state->best_card, epoch);
    card_set_metrics(state->best_card, scores);
    /* Synthetic samples say nothing of false alerts on real frames. */
    bool is_unrepresentative =
        t->job.validation == t->job.labeled || t->job.model_config->backbone->reads_background;
    struct calibration_inputs calibration = {.scores = scores,
                                             .validation =
                                                 is_unrepresentative ? NULL : t->job.validation,
                                             .parent = t->job.parent ? t->job.parent->config : NULL,
                                             .config = t->job.model_config};
    card_calibrate_temperature(state->best_card, calibration);
    card_calibrate_min_score(state->best_card, calibration);
    if (t->job.config->min_score > 0)
        card_set_calibrated_value(state->best_card, "min_score", t->job.config->min_score,
                                  "requested");
}

static bool on_validation_progress(void *context, G_GNUC_UNUSED guint done_count,
                                   G_GNUC_UNUSED guint total_count, GError **error)
{
    const struct trainer *t = context;
    return t->job.callbacks.check_cancelled(error);
}

static struct evaluation create_validation(struct trainer *t, model *candidate)
{
    return (struct evaluation){.model = candidate,
                               .dataset = t->job.validation,
                               .style_images = t->job.domain,
                               .config = &t->job.config->evaluation,
                               .on_progress = on_validation_progress,
                               .context = t};
}

/* Scores the file that would be published, so that the card's figures are those of serving. */
static bool validate_epoch(struct trainer *t, GError **error)
{
    gint64 start = g_get_monotonic_time();
    json_auto_t *card = train_config_to_card(t->job.config);
    g_autoptr(weights) values = optimizer_get_weights(t->optimizer, error);
    g_autoptr(GBytes) file = values ? model_write(card, values, error) : NULL;
    g_autoptr(model) candidate = file ? model_open(file, engine_get_default_kind(), error) : NULL;
    if (!candidate)
        return false;
    g_autoptr(metrics) scores = evaluate_model(create_validation(t, candidate), error);
    if (!scores)
        return false;

    int epoch = (int)((t->state.step - 1) / t->data->steps_per_epoch) + 1;
    t->state.validation_seconds = get_seconds_since(start);
    t->state.seconds += t->state.validation_seconds;
    keep_if_best(t, candidate, scores, epoch);
    t->job.callbacks.log_epoch(&(struct epoch_record){t->state.step, epoch, t->state.seconds,
                                                      &t->state.epoch_means, scores});
    t->state.epoch_means = (struct value_means){0};
    return true;
}

static bool is_validation_due(const struct trainer *t)
{
    bool has_unvalidated_steps = t->state.epoch_means.entry_count > 0;
    bool is_epoch_complete = t->state.step % t->data->steps_per_epoch == 0;
    return has_unvalidated_steps && (is_epoch_complete || get_progress(t) >= 1);
}

static bool save_checkpoint(struct trainer *t, GError **error)
{
    t->checkpoint_seconds = t->state.seconds;
    g_autoptr(GBytes) file = checkpoint_write(&t->state, t->optimizer, error);
    return file && t->job.callbacks.save_checkpoint(file, get_epoch(t), t->state.step, error);
}

static void update_timing(struct trainer *t, double step_seconds)
{
    /* The first steps also compile kernels, so the average discounts them quickly. */
    t->timed_step_count++;
    t->step_seconds += (step_seconds - t->step_seconds) * CLAMP(2.0 / t->timed_step_count, 0.1, 1);
    /* Until a validation has been timed, assume that a forward pass is a third of a step. */
    if (!t->state.best_card)
        t->state.validation_seconds =
            t->step_seconds / 3 * t->job.validation->items->len / t->data->batch_size;
    t->state.seconds = t->earlier_seconds + get_seconds_since(t->job.started_at);
}

/* Runs one validation, or one step. */
static bool run_iteration(struct trainer *t, GError **error)
{
    if (is_validation_due(t))
        return validate_epoch(t, error);
    double unsaved_seconds = t->state.seconds - t->checkpoint_seconds;
    if (unsaved_seconds >= t->job.config->checkpoint_seconds && !save_checkpoint(t, error))
        return false;

    int epoch = get_epoch(t);
    gint64 start = g_get_monotonic_time();
    if (!run_step(t, error))
        return false;
    update_timing(t, get_seconds_since(start));
    report_progress(t, epoch);
    return true;
}

static weights *run_to_completion(struct trainer *t, GError **error)
{
    while (get_progress(t) < 1 || is_validation_due(t) || !t->state.best_card)
        if (!t->job.callbacks.check_cancelled(error) || !run_iteration(t, error))
            return NULL;
    return quantize_model(t->state.best_card, t->state.best_weights, t->job.labeled,
                          create_validation(t, NULL), 0, error);
}

/*
 * Statistics of the new data alone would shift every feature that the retained classes depend on.
 * A model with other layers than its parent's has no statistics to keep.
 */
static bool should_freeze_norm_stats(const struct train_job *job)
{
    if (job->config->retention_weight <= 0)
        return false;
    const model_config *own = job->model_config, *parent = job->parent->config;
    return own->base_channels == parent->base_channels && own->has_ddcn == parent->has_ddcn &&
           own->has_ascn == parent->has_ascn;
}

/* `values` are the network's; `saved` are a checkpoint's tensors, or NULL. */
static weights *train_network(struct trainer *t, weights *values, const weights *saved,
                              GError **error)
{
    const struct train_job *job = &t->job;
    g_autoptr(network) net = network_new(job->graph, values, job->config->frozen, error);
    g_autoptr(optimizer) o = net ? optimizer_new(net, &job->config->optimizer, saved, error) : NULL;
    if (!o)
        return NULL;
    g_autoptr(frozen_part) frozen = frozen_part_new(job->model_config, net, values);
    g_autoptr(cuda_graph_cache) runner = cuda_graph_cache_new(net);
    g_autoptr(cuda_graph_cache) teacher =
        job->teacher && device_is_gpu() ? cuda_graph_cache_new(job->teacher->network) : NULL;
    t->student =
        (struct student){job->config, job->model_config, net,     runner,
                         frozen,      job->teacher,      teacher, should_freeze_norm_stats(job)};
    t->optimizer = o;
    t->earlier_seconds = t->checkpoint_seconds = t->state.seconds;

    weights *result = run_to_completion(t, error);
    if (!result && !job->callbacks.check_cancelled(NULL))
        save_checkpoint(t, NULL);
    loader_clear(&t->loader);
    return result;
}

weights *train_model(struct train_job job, json_t **card, GError **error)
{
    g_auto(batch_source) data =
        batch_source_create(job.config, job.labeled, job.domain, job.synthesizer);
    struct trainer t = {
        .job = job, .data = &data, .loader = {.source = &data, .thread_count = job.thread_count}};
    g_autoptr(weights) saved =
        job.checkpoint ? checkpoint_read(job.checkpoint, &t.state, error) : NULL;
    weights *values = job.checkpoint ? saved : job.initial_weights;
    weights *result = values ? train_network(&t, values, saved, error) : NULL;
    *card = result ? json_incref(t.state.best_card) : NULL;
    training_state_clear(&t.state);
    return result;
}
