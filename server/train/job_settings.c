#include "train/job_settings.h"

#include "base/embedded.h"
#include "base/names.h"
#include "base/yaml.h"
#include "models/architecture.h"
#include "train/class_selection.h"
#include "train/data/synthesis/synthesizer.h"
#include "train/suitability.h"

/* With a small dataset, the default number of epochs grows until it takes this many steps. */
enum { MIN_DEFAULT_STEPS = 200 };

/* The settings that go into a card. Fine-tuning inherits all but the last five. */
static const char *const structure_keys[] = {"architecture", "backbone",         "size",
                                             "width",        "anchors",          "branches",
                                             "grey",         "attention",        "dilation",
                                             "dilate_from",  "encoder_stages",   "mask_skip",
                                             "joint_slope",  "classes",          "mask_classes",
                                             "tasks",        "retained_classes", "retained_tasks"};
enum { CARD_KEYS = G_N_ELEMENTS(structure_keys), INHERITED_KEYS = CARD_KEYS - 5 };

static void copy_structure(json_t *to, const json_t *from, int keys)
{
    for (int i = 0; i < keys; i++)
        if (json_object_get(from, structure_keys[i]))
            json_object_set(to, structure_keys[i], json_object_get(from, structure_keys[i]));
}

json_t *job_settings_create_card(json_t *resolved)
{
    json_t *card = json_object();
    copy_structure(card, resolved, CARD_KEYS);
    /* The peak loss raises a camera model's scores, and it sees thousands of clear frames a day. */
    double min_score = model_card_reads_background(resolved) ? 0.8 : 0.25;
    if (model_card_has_task(resolved, TASK_DETECT))
        json_object_set_new(card, "min_score", json_real(min_score));
    json_object_set(card, "training", resolved);
    return card;
}

bool job_settings_imply_starter(const json_t *request)
{
    return !json_object_get(request, "from") && !json_object_get(request, "backbone") &&
           !json_object_get(request, "preset");
}

bool job_settings_apply_options(json_t *defaults, json_t *options, const char *job, GError **error)
{
    const char *key;
    json_t *value;
    json_object_foreach (options, key, value) {
        json_t *known = json_object_get(defaults, key);
        if (!known)
            return fail(error, ERROR_INVALID_ARGUMENT, "'%s' does not apply to %s", key, job);
        if (!json_is_object(known))
            json_object_set(defaults, key, value);
        else if (!job_settings_apply_options(known, value, job, error))
            return false;
    }
    return true;
}

/* Replaces the names in the settings with the versions that they stand for. */
static void pin_versions(json_t *resolved, struct job_inputs inputs, const char *model_key)
{
    json_t *references = json_array();
    for (size_t i = 0; i < json_array_size(inputs.datasets); i++)
        json_array_append_new(references, json_version_ref(json_array_get(inputs.datasets, i)));
    json_auto_t *pins = json_pack(
        "{s:O, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "dataset", json_array_get(references, 0),
        "datasets", references, model_key, json_version_ref(inputs.model), "domain",
        json_version_ref(inputs.domain), "styles", json_version_ref(inputs.styles), "stylizer",
        json_version_ref(inputs.stylizer), "baseline", json_version_ref(inputs.baseline), "teacher",
        json_version_ref(inputs.teacher));
    json_object_update_existing(resolved, pins);
}

static const char *select_defaults_layer(struct job_inputs inputs)
{
    if (json_object_get(inputs.request, "preset"))
        return json_get_string(inputs.request, "preset");
    if (inputs.model)
        return "fine_tune";
    return backbone_is_pretrained(json_get_string(inputs.request, "backbone")) ? "pretrained"
                                                                               : "scratch";
}

static bool trains_camera_model(struct job_inputs inputs)
{
    return model_card_reads_background(inputs.model ? inputs.model : inputs.request);
}

static bool starts_from_convnext(struct job_inputs inputs, const char *layer)
{
    const char *name = json_get_string(inputs.model ? inputs.model : inputs.request, "backbone");
    const struct backbone *backbone = name ? backbone_find(name, NULL) : NULL;
    return backbone && backbone->build == build_convnext &&
           (g_str_equal(layer, "pretrained") || g_str_equal(layer, "fine_tune"));
}

static json_t *load_defaults_layers(const char *architecture)
{
    g_autoptr(GBytes) text = embedded_get_bytes("server/train/recipes.yaml");
    json_auto_t *recipes = yaml_parse(text, "recipes.yaml", NULL);
    return json_incref(json_object_get(recipes, architecture));
}

static json_t *create_default_settings(struct job_inputs inputs, const char *architecture)
{
    json_auto_t *layers = load_defaults_layers(architecture);
    const char *dataset_name = json_get_string(json_array_get(inputs.datasets, 0), "name");
    json_t *resolved =
        json_pack("{s:s, s:s, s:o, s:n, s:n, s:n, s:n, s:n, s:n, s:i, s:s, s:i}", "kind", "train",
                  "architecture", architecture, "model",
                  json_sprintf("%.56s-%s", dataset_name ? dataset_name : "site", architecture),
                  "dataset", "datasets", "from", "backbone", "preset", "max_minutes", "seed", 0,
                  "precision", "auto", "checkpoint_seconds", 120);
    json_object_update(resolved, json_object_get(layers, "default"));
    const char *layer = select_defaults_layer(inputs);
    json_object_update_recursive(resolved, json_object_get(layers, layer));
    if (starts_from_convnext(inputs, layer))
        json_object_update_recursive(resolved, json_object_get(layers, "convnext"));
    if (trains_camera_model(inputs) && json_object_get(layers, "tower")) {
        json_object_update_recursive(resolved, json_object_get(layers, "tower"));
        /* These need images from files, or a network with one input. */
        json_object_del(resolved, "augment");
        json_object_del(resolved, "teacher");
        json_object_del(resolved, "classes");
        json_object_del(resolved, "retention_weight");
        json_object_del(resolved, "freeze");
        json_object_del(json_object_get(resolved, "synthesis"), "batch_fraction");
    }
    copy_structure(resolved, inputs.model, INHERITED_KEYS);
    return resolved;
}

static bool check_parent(const json_t *card, const json_t *resolved, GError **error)
{
    /* Another width keeps an ImageNet backbone's weights, but none of a Ghost one's. */
    const char *keys[] = {"architecture", "backbone", "grey", "encoder_stages",
                          json_field_is(card, "backbone", "ghost") ? "width" : ""};
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        const json_t *actual = json_object_get(card, keys[i]);
        g_autofree char *text = json_dumps(actual, JSON_ENCODE_ANY);
        if (actual && !json_equal(actual, json_object_get(resolved, keys[i])))
            return fail(error, ERROR_INVALID_ARGUMENT,
                        "model '%s' has the %s %s, and fine-tuning it cannot change that; to start "
                        "afresh, give a 'backbone' and no 'from'",
                        json_get_string(card, "name"), keys[i], text);
    }
    return true;
}

/* A student imitates its teacher's outputs one by one, so each must mean the same in both. */
static bool check_teacher(const json_t *card, const json_t *resolved, GError **error)
{
    if (model_card_reads_background(card))
        return fail(error, ERROR_INVALID_ARGUMENT, "the camera model '%s' cannot be a teacher",
                    json_get_string(card, "name"));
    const char *keys[] = {"architecture", "classes", "mask_classes", "tasks", "anchors"};
    for (gsize i = 0; card && i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *actual = json_dumps(json_object_get(card, keys[i]), JSON_ENCODE_ANY);
        g_autofree char *expected = json_dumps(json_object_get(resolved, keys[i]), JSON_ENCODE_ANY);
        if (g_strcmp0(actual, expected))
            return fail(error, ERROR_INVALID_ARGUMENT,
                        "the teacher '%s' has the %s %s, but this job has %s",
                        json_get_string(card, "name"), keys[i], actual, expected);
    }
    return true;
}

static bool check_synthesis(const model_config *config, const json_t *resolved, GError **error)
{
    if (json_get_number(json_object_get(resolved, "synthesis"), "batch_fraction") <= 0)
        return true;
    if (names_find(config->classes, "smoke") < 0)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "'synthesis' draws the class 'smoke', which this model does not have");
    g_auto(GStrv) positive_classes = json_to_strv(json_object_get(resolved, "positive_classes"));
    return config->task != TASK_CLASSIFY || find_clear_class(config, positive_classes) >= 0 ||
           fail(error, ERROR_INVALID_ARGUMENT,
                "'synthesis' needs a class for images without smoke or fire");
}

static bool check_styling(const json_t *styles, const json_t *stylizer, GError **error)
{
    if (!styles)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "this job needs 'styles': a dataset of style images");
    return !stylizer || model_card_has_task(stylizer, TASK_STYLIZE) ||
           fail(error, ERROR_INVALID_ARGUMENT, "model '%s' is not a stylizer",
                json_get_string(stylizer, "name"));
}

static bool check_second_domain(struct job_inputs inputs, bool trains_stylizer, GError **error)
{
    if (inputs.domain && inputs.styles)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "there is one second domain: give 'domain' or 'styles'");
    return !(trains_stylizer || inputs.stylizer) ||
           check_styling(inputs.styles, inputs.stylizer, error);
}

static bool resolve_epoch_count(json_t *resolved, struct job_inputs inputs, bool needs_val,
                                GError **error)
{
    gint64 train = sum_split_counts(inputs.datasets, "train", "images");
    gint64 val = sum_split_counts(inputs.datasets, "val", "images");
    /* The worker holds out some events of a dataset of verdicts that has no val split. */
    if (!train || (needs_val && !val && !are_verdict_datasets(inputs.datasets)))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "training needs images in both train and val, but there are %d and %d",
                    (int)train, (int)val);
    if (inputs.domain && !json_object_get(json_object_get(inputs.domain, "splits"), "train"))
        return fail(error, ERROR_INVALID_ARGUMENT, "the 'domain' dataset has no train split");
    if (json_object_get(inputs.request, "epochs"))
        return true;

    if (model_card_reads_background(resolved))
        train = json_get_integer(json_object_get(resolved, "synthesis"), "epoch_samples");
    gint64 batch = json_get_integer(resolved, "batch_size"), steps = (train + batch - 1) / batch;
    gint64 epochs = MAX(json_get_integer(resolved, "epochs"), MIN_DEFAULT_STEPS / steps);
    json_object_set_new(resolved, "epochs",
                        json_object_get(inputs.request, "max_minutes") ? json_null()
                                                                       : json_integer(epochs));
    return true;
}

/* A job that retains classes gets the `retention` layer, wherever it did not set an option. */
static bool resolve_classes(json_t *resolved, struct job_inputs inputs, GError **error)
{
    bool may_freeze_backbone = !json_object_get(inputs.request, "freeze") &&
                               !json_object_get(inputs.request, "backbone_rate") &&
                               !json_object_get(inputs.request, "preset");
    bool is_resolved =
        model_card_has_task(resolved, TASK_CLASSIFY)
            ? select_classifier_classes(resolved, inputs.datasets, inputs.model, error)
            : select_detector_classes(resolved, inputs.datasets, inputs.model, may_freeze_backbone,
                                      error);
    if (!is_resolved || !json_object_get(resolved, "retained_classes"))
        return is_resolved;
    json_auto_t *layers = load_defaults_layers(json_get_string(resolved, "architecture"));
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(layers, "retention"), key, value)
        if (!json_object_get(inputs.request, key))
            json_object_set(resolved, key, value);
    return true;
}

json_t *job_settings_for_training(struct job_inputs inputs, GError **error)
{
    const char *architecture = json_get_string(inputs.request, "architecture");
    if (!architecture)
        architecture = json_get_string(inputs.model, "architecture");
    if (!architecture) {
        g_autofree char *names = architecture_list_names();
        return fail_null(error, ERROR_INVALID_ARGUMENT, "a train job needs an 'architecture': %s",
                         names);
    }

    json_auto_t *resolved = create_default_settings(inputs, architecture);
    g_autofree char *job = g_strconcat("training ", architecture, NULL);

    bool is_stylizer = model_card_has_task(resolved, TASK_STYLIZE);
    if (!job_settings_apply_options(resolved, inputs.request, job, error) ||
        !check_parent(inputs.model, resolved, error) ||
        !check_second_domain(inputs, is_stylizer, error))
        return NULL;
    pin_versions(resolved, inputs, "from");
    if (is_stylizer) /* only its decoder learns */
        json_object_set_new(resolved, "freeze", json_integer(BACKBONE_STAGES));
    else if (model_card_has_task(resolved, TASK_DETECT) && trains_camera_model(inputs))
        select_synthetic_classes(resolved);
    else if (!resolve_classes(resolved, inputs, error))
        return NULL;

    json_auto_t *card = job_settings_create_card(resolved);
    g_autoptr(model_config) config = model_config_from_card(card, error);
    return config && check_teacher(inputs.teacher, resolved, error) &&
                   check_synthesis(config, resolved, error) &&
                   resolve_epoch_count(resolved, inputs, !is_stylizer, error)
               ? json_incref(resolved)
               : NULL;
}

json_t *job_settings_for_evaluation(struct job_inputs inputs, GError **error)
{
    if (!inputs.model)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "an evaluate job needs a 'model'");
    const char *architecture = json_get_string(inputs.model, "architecture");
    json_auto_t *resolved = json_pack("{s:s, s:n, s:n, s:n, s:n, s:s}", "kind", "evaluate", "model",
                                      "baseline", "dataset", "datasets", "split", "val");
    json_object_update_new(resolved,
                           model_card_has_task(inputs.model, TASK_CLASSIFY)
                               ? json_pack("{s:[ss]}", "positive_classes", "smoke", "fire")
                               : json_pack("{s:s}", "nms", "joint"));
    g_autofree char *job = g_strconcat("evaluating ", architecture, NULL);
    if (!job_settings_apply_options(resolved, inputs.request, job, error))
        return NULL;
    pin_versions(resolved, inputs, "model");
    if (inputs.baseline && !json_field_is(inputs.baseline, "architecture", architecture))
        return fail_null(error, ERROR_INVALID_ARGUMENT, "the 'baseline' must also be an %s",
                         architecture);
    const char *split = json_get_string(resolved, "split");
    for (size_t i = 0; i < json_array_size(inputs.datasets); i++) {
        const json_t *stats = json_array_get(inputs.datasets, i);
        if (!check_evaluable(stats, inputs.model, split, error) ||
            (inputs.baseline && !check_evaluable(stats, inputs.baseline, split, error)))
            return NULL;
    }
    return json_incref(resolved);
}

json_t *job_settings_for_calibration(struct job_inputs inputs, GError **error)
{
    if (!inputs.model)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "a calibrate job needs a model in 'from'");
    json_auto_t *resolved = json_pack("{s:s, s:O, s:n, s:n, s:n, s:i}", "kind", "calibrate",
                                      "model", json_object_get(inputs.model, "name"), "from",
                                      "dataset", "datasets", "min_float_fraction", 0);
    bool is_camera_model = model_card_reads_background(inputs.model);
    if (is_camera_model) {
        json_auto_t *defaults =
            create_default_settings(inputs, json_get_string(inputs.model, "architecture"));
        json_object_set(resolved, "synthesis", json_object_get(defaults, "synthesis"));
    } else if (model_card_has_task(inputs.model, TASK_DETECT)) {
        json_object_set_new(resolved, "joint_slope", json_null());
    }
    if (!job_settings_apply_options(resolved, inputs.request, "calibrating", error))
        return NULL;
    pin_versions(resolved, inputs, "from");
    json_object_set(resolved, "architecture", json_object_get(inputs.model, "architecture"));
    for (size_t i = 0; !is_camera_model && i < json_array_size(inputs.datasets); i++)
        if (!check_evaluable(json_array_get(inputs.datasets, i), inputs.model, "val", error))
            return NULL;
    if (!sum_split_counts(inputs.datasets, "train", "images"))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "calibration needs images in the train split");
    return json_incref(resolved);
}

json_t *job_settings_for_stylizing(struct job_inputs inputs, GError **error)
{
    const char *name = json_get_string(json_array_get(inputs.datasets, 0), "name");
    json_auto_t *resolved =
        json_pack("{s:s, s:n, s:n, s:n, s:o, s:i}", "kind", "stylize", "dataset", "styles", "model",
                  "output", json_sprintf("%.55s-stylized", name), "seed", 0);
    if (!job_settings_apply_options(resolved, inputs.request, "stylizing", error) ||
        !check_styling(inputs.styles, inputs.model, error))
        return NULL;
    pin_versions(resolved, inputs, "model");
    return json_incref(resolved);
}

json_t *job_settings_for_labeling(struct job_inputs inputs, GError **error)
{
    json_t *card = inputs.model;
    g_autoptr(model_config) config = model_config_from_card(card, error);
    if (!config)
        return NULL;
    if (config->task != TASK_CLASSIFY && !config->has_boxes)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "model '%s' gives neither boxes nor labels",
                         json_get_string(card, "name"));
    const char *name = json_get_string(json_array_get(inputs.datasets, 0), "name");
    json_auto_t *resolved = json_pack("{s:s, s:n, s:n, s:o}", "kind", "label", "dataset", "model",
                                      "output", json_sprintf("%.56s-labeled", name));
    if (config->has_boxes)
        json_object_set_new(resolved, "min_score", json_float(config->min_score));
    if (!job_settings_apply_options(resolved, inputs.request, "labeling", error))
        return NULL;
    pin_versions(resolved, inputs, "model");
    return json_incref(resolved);
}

/* The settings of a camera model's fine-tune, whose structure the request cannot change. */
json_t *job_settings_for_adaptation(struct job_inputs inputs, GError **error)
{
    if (!model_card_reads_background(inputs.model))
        return fail_null(
            error, ERROR_INVALID_ARGUMENT,
            "model '%s' is not a camera model, so it cannot be adapted; train it on a dataset",
            json_get_string(inputs.model, "name"));
    const char *architecture = json_get_string(inputs.model, "architecture");
    json_auto_t *resolved = create_default_settings(inputs, architecture);
    json_auto_t *layers = load_defaults_layers(architecture);
    json_object_update_recursive(resolved, json_object_get(layers, "adapt"));
    const char *unused_keys[] = {"dataset", "datasets", "preset", "min_score"};
    for (gsize i = 0; i < G_N_ELEMENTS(unused_keys); i++)
        json_object_del(resolved, unused_keys[i]);
    for (int i = 0; i < CARD_KEYS; i++)
        json_object_del(resolved, structure_keys[i]);
    if (!job_settings_apply_options(resolved, inputs.request, "adapting", error))
        return NULL;

    copy_structure(resolved, inputs.model, CARD_KEYS);
    json_object_set_new(resolved, "from", json_version_ref(inputs.model));
    if (json_object_get(inputs.request, "max_minutes") &&
        !json_object_get(inputs.request, "epochs"))
        json_object_set_new(resolved, "epochs", json_null());
    return json_incref(resolved);
}
