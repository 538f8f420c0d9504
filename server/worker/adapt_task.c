/*
 * The adapt job: fine-tunes a camera model on cameras' clear frames with synthetic plumes, and sets
 * its threshold on frames that it did not train on.
 */
#include "base/parallel.h"

#include "train/adaptation/interpolation.h"
#include "train/card.h"
#include "train/data/sampler.h"
#include "worker/clear_frames.h"
#include "worker/inputs.h"
#include "worker/reporter.h"
#include "worker/tasks.h"
#include "worker/train_task.h"

/* A clip of 192 pixels takes 0.4 MB. */
enum { MAX_TRAINING_CLIPS = 1024, MAX_HELD_OUT_CLIPS = 384, MAX_CALIBRATION_SAMPLES = 256 };
enum { CALIBRATION_STREAM, VALIDATION_STREAM };

static const float RENDERED_FRACTION = 0.4F;

struct scan {
    model *model;
    const GPtrArray *runs;
    guint32 seed;
    site_clips *clips;        /* if set, it receives each run */
    struct run_score *scores; /* if set, one for each run */
    const model_pair *models; /* set by scan_runs() */
};

static bool scan_run(void *context, guint index, GError **error)
{
    const struct scan *scan = context;
    const frame_run *run = scan->runs->pdata[index];
    struct run_score score;
    g_autoptr(GArray) frames =
        frame_run_scan(run, scan->models, get_server_file_reader(), &score, error);
    if (!frames)
        return false;
    g_autoptr(GRand) random = random_stream_open(scan->seed, STREAM_SITE_CLIPS, index, 0);
    if (scan->clips)
        site_clips_add_run(scan->clips, index, frames, random);
    if (scan->scores)
        scan->scores[index] = score;
    return reporter_get_callbacks().check_cancelled(error);
}

static bool scan_runs(struct scan scan, GError **error)
{
    g_auto(model_pair) models = {0};
    struct named_model selected = {model_ref(scan.model), g_strdup("scanned")};
    scan.models = &models;
    return model_pair_init(&models, selected, load_starter_detector, NULL, error) &&
           parallel_for(scan.runs->len, scan_run, &scan, error);
}

typedef struct adaptation {
    train_config *config;
    model *parent;
    site_runs runs;
    site_clips *training_clips, *held_out_clips;
    guint mined_count;
    struct run_score *parent_scores; /* on the held-out runs */
} adaptation;

static void clear_adaptation(adaptation *a)
{
    g_free(a->parent_scores);
    g_clear_pointer(&a->held_out_clips, site_clips_free);
    g_clear_pointer(&a->training_clips, site_clips_free);
    site_runs_clear(&a->runs);
    g_clear_pointer(&a->parent, model_unref);
    g_clear_pointer(&a->config, train_config_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(adaptation, clear_adaptation)

/* Runs the starting model over all the frames, and cuts clips from them. */
static bool mine_clips(adaptation *a, GError **error)
{
    const GPtrArray *training = a->runs.training, *held_out = a->runs.held_out;
    int size = a->config->synthesis.crop;
    a->training_clips = site_clips_new(training->len, MAX_TRAINING_CLIPS, size);
    a->held_out_clips = site_clips_new(held_out->len, MAX_HELD_OUT_CLIPS, size);
    a->parent_scores = g_new0(struct run_score, held_out->len);
    guint32 seed = a->config->seed;
    if (!scan_runs((struct scan){a->parent, training, seed, a->training_clips, NULL, NULL},
                   error) ||
        !scan_runs(
            (struct scan){a->parent, held_out, seed, a->held_out_clips, a->parent_scores, NULL},
            error))
        return false;
    guint held_out_mined_count;
    return (site_clips_finish(a->training_clips, &a->mined_count) &&
            site_clips_finish(a->held_out_clips, &held_out_mined_count)) ||
           fail(error, ERROR_INVALID_ARGUMENT,
                "too few of the cameras' frames are usable: adapting needs a steady view, at least "
                "%d pixels high at the model's size",
                size);
}

static void add_warnings(json_t *card, const adaptation *a, struct operating_point point,
                         struct operating_point parent_point, double max_alerts_per_day)
{
    if (!a->runs.held_out_day_count)
        card_add_warning(card, "all the frames are from one day, so the held-out ones resemble the "
                               "training ones; adapt again after a few days");
    if (point.false_alerts > max_alerts_per_day * point.hours / 24)
        card_add_warning(card, "no threshold kept the false alerts within %g a camera-day",
                         max_alerts_per_day);
    if (point.false_alerts > parent_point.false_alerts || point.recall < parent_point.recall)
        card_add_warning(card,
                         "on the held-out frames this model finds %.0f%% of synthetic plumes with "
                         "%d false alerts, and '%s' finds %.0f%% with %d",
                         100 * point.recall, point.false_alerts, a->config->parent,
                         100 * parent_point.recall, parent_point.false_alerts);
}

/* Sets the card's `min_score`, and its `adaptation`, which compares the two models. */
static bool set_operating_point(const adaptation *a, json_t *card, weights *values,
                                const training_dataset *plumes, double max_alerts_per_day,
                                GError **error)
{
    const GPtrArray *runs = a->runs.held_out;
    g_autoptr(model) adapted = model_new(card, values, engine_get_default_kind(), error);
    g_autofree struct run_score *scores = g_new0(struct run_score, runs->len);
    if (!adapted ||
        !scan_runs((struct scan){.model = adapted, .runs = runs, .scores = scores}, error))
        return false;
    float parent_min_score = a->parent->config->min_score;
    float min_score = choose_min_score(scores, runs->len, max_alerts_per_day, parent_min_score);
    struct operating_point point, parent_point;
    if (!measure_operating_point(adapted, min_score, scores, runs->len, plumes, &point, error) ||
        !measure_operating_point(a->parent, parent_min_score, a->parent_scores, runs->len, plumes,
                                 &parent_point, error))
        return false;

    card_set_calibrated_value(card, "min_score", min_score,
                              min_score == parent_min_score ? "inherited" : "fitted");
    json_object_set_new(card, "adaptation",
                        json_pack("{s:i, s:i, s:i, s:o, s:i, s:o, s:o}", "training_runs",
                                  (int)a->runs.training->len, "held_out_runs", (int)runs->len,
                                  "held_out_days", a->runs.held_out_day_count, "held_out_hours",
                                  json_float((float)point.hours), "mined_false_positives",
                                  (int)a->mined_count, "adapted", operating_point_to_json(point),
                                  "baseline", operating_point_to_json(parent_point)));
    add_warnings(card, a, point, parent_point, max_alerts_per_day);
    return true;
}

static bool check_cancelled(G_GNUC_UNUSED void *context, G_GNUC_UNUSED guint done_count,
                            G_GNUC_UNUSED guint total_count, GError **error)
{
    return reporter_get_callbacks().check_cancelled(error);
}

/* Returns the weights to publish, which `*card` then describes. */
static weights *train_and_interpolate(const struct run_claim *claim, struct train_job job,
                                      json_t **card, GError **error)
{
    g_autoptr(weights) tuned = run_train_job(claim, job, card, error);
    struct evaluation validation = {.dataset = job.validation,
                                    .config = &job.config->evaluation,
                                    .on_progress = check_cancelled};
    weights *values =
        tuned ? interpolate_with_parent(*card, tuned, job.parent, job.labeled, validation, error)
              : NULL;
    if (!values)
        return NULL;
    /* Training compared the weights before the interpolation with the starting model. */
    json_auto_t *parent_metrics =
        json_incref(json_object_get(json_object_get(*card, "baseline"), "metrics"));
    json_object_del(*card, "warnings");
    card_set_baseline(*card, job.config->parent, parent_metrics);
    return values;
}

bool task_adapt(const struct run_claim *claim, GError **error)
{
    gint64 started_at = g_get_monotonic_time();
    g_auto(adaptation) a = {.config = train_config_from_json(claim->settings)};
    g_auto(GStrv) cameras = json_to_strv(json_object_get(claim->settings, "cameras"));
    a.parent = fetch_model(a.config->parent, error);
    if (!a.parent || !fetch_site_runs(&a.runs, cameras, error) || !mine_clips(&a, error))
        return false;

    const model_config *structure = a.parent->config;
    g_autoptr(synthesizer) training = synthesizer_new(
        a.config, structure, site_clips_get_source(a.training_clips, RENDERED_FRACTION));
    g_autoptr(synthesizer) validating =
        synthesizer_new(a.config, structure, site_clips_get_source(a.held_out_clips, 0));
    guint count = (guint)a.config->synthesis.validation_samples;
    g_autoptr(training_dataset) calibration_set = synthesizer_create_dataset(
        training, MIN(count, MAX_CALIBRATION_SAMPLES), CALIBRATION_STREAM);
    g_autoptr(training_dataset) validation =
        synthesizer_create_dataset(validating, count, VALIDATION_STREAM);

    struct train_job job = {.config = a.config,
                            .model_config = structure,
                            .labeled = calibration_set,
                            .validation = validation,
                            .synthesizer = training,
                            .parent = a.parent,
                            .started_at = started_at};
    json_auto_t *card = NULL;
    g_autoptr(weights) values = train_and_interpolate(claim, job, &card, error);
    double max_alerts_per_day = json_get_number(claim->settings, "false_alerts_per_day");
    if (!values || !set_operating_point(&a, card, values, validation, max_alerts_per_day, error))
        return false;
    g_autoptr(GBytes) file = model_write(card, values, error);
    return reporter_publish("model", file, error);
}
