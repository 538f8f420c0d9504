#include "train/class_selection.h"

#include "base/names.h"
#include "models/backbones/backbone.h"
#include "train/suitability.h"

static void add_listed_classes(GStrv *classes, const json_t *object, const char *list_key)
{
    g_auto(GStrv) names = json_to_strv(json_object_get(object, list_key));
    for (int i = 0; i < names_count(names); i++)
        names_add(classes, names[i]);
}

/* The model's classes, and two disjoint subsets of them. */
typedef struct class_sets {
    GStrv all;
    GStrv trained;  /* those that the datasets label */
    GStrv retained; /* the parent's that have no example to train on */
} class_sets;

static void clear_class_sets(class_sets *sets)
{
    g_strfreev(sets->all);
    g_strfreev(sets->trained);
    g_strfreev(sets->retained);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(class_sets, clear_class_sets)

/* `data_classes` are those that the datasets can train. */
static bool resolve_classes(class_sets *sets, json_t *resolved, char *const *data_classes,
                            const json_t *all_stats, const json_t *parent, GError **error)
{
    g_auto(GStrv) parent_classes = json_to_strv(json_object_get(parent, "classes"));
    bool is_named = json_is_array(json_object_get(resolved, "classes"));
    add_listed_classes(&sets->all, is_named ? resolved : parent, "classes");
    for (int i = 0; !is_named && i < names_count(data_classes); i++)
        names_add(&sets->all, data_classes[i]);

    for (int i = 0; i < names_count(sets->all); i++) {
        const char *name = sets->all[i];
        bool is_in_data = names_find(data_classes, name) >= 0;
        bool is_trainable = is_in_data && has_class_examples(all_stats, "train", name);
        if (!is_trainable && names_find(parent_classes, name) >= 0)
            names_add(&sets->retained, name);
        else if (is_in_data)
            names_add(&sets->trained, name);
        else
            return fail(
                error, ERROR_INVALID_ARGUMENT,
                "'classes' has '%s', which neither the datasets nor the starting model have", name);
    }
    json_object_set_new(resolved, "classes", json_from_strv(sets->all));
    if (sets->retained)
        json_object_set_new(resolved, "retained_classes", json_from_strv(sets->retained));
    return true;
}

static bool has_any_examples(const json_t *all_stats, const char *split, char *const *classes)
{
    for (int i = 0; i < names_count(classes); i++)
        if (has_class_examples(all_stats, split, classes[i]))
            return true;
    return false;
}

/* Without a positive in val, every epoch scores alike, and a model that finds nothing is best. */
static bool check_validation_positives(const json_t *all_stats, char *const *positive_classes,
                                       GError **error)
{
    if (!sum_split_counts(all_stats, "val", "images") ||
        !has_any_examples(all_stats, "train", positive_classes) ||
        has_any_examples(all_stats, "val", positive_classes))
        return true;
    g_autofree char *names = g_strjoinv(", ", (GStrv)positive_classes);
    return fail(error, ERROR_INVALID_ARGUMENT,
                "the val split has no positives: no image in it shows any of [%s]; add some to it",
                names);
}

bool select_classifier_classes(json_t *resolved, const json_t *all_stats, const json_t *parent,
                               GError **error)
{
    g_auto(GStrv) data_classes = NULL;
    for (size_t i = 0; i < json_array_size(all_stats); i++) {
        const json_t *stats = json_array_get(all_stats, i);
        if (!check_has_labels(stats, "train", error) || !check_has_labels(stats, "val", error))
            return false;
        add_listed_classes(&data_classes, stats, "classes");
    }
    if (names_count(data_classes) < 2)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "a classifier needs at least two classes to tell apart");
    g_auto(class_sets) sets = {0};
    if (!resolve_classes(&sets, resolved, data_classes, all_stats, parent, error))
        return false;
    for (size_t i = 0; i < json_array_size(all_stats); i++)
        if (!check_has_all_classes(json_array_get(all_stats, i), sets.all, error))
            return false;
    g_auto(GStrv) positive_classes = json_to_strv(json_object_get(resolved, "positive_classes"));
    return check_validation_positives(all_stats, positive_classes, error);
}

/* Only a dataset that labels all the trained classes can say that an image has none of them. */
static bool has_negatives(const json_t *stats, const class_sets *sets)
{
    int class_count = (int)json_array_size(json_object_get(stats, "classes"));
    bool has_other_labels = get_split_count(stats, "train", "labels") &&
                            class_count > count_shared_classes(stats, sets->all);
    return count_shared_classes(stats, sets->trained) == names_count(sets->trained) &&
           (has_other_labels || get_split_count(stats, "train", "negatives"));
}

/* The parent's head says whether any of its classes is present, so the classes must be the same. */
static bool can_retain_image_head(const json_t *resolved, const json_t *parent,
                                  const class_sets *sets)
{
    g_auto(GStrv) parent_tasks = json_to_strv(json_object_get(parent, "tasks"));
    g_auto(GStrv) tasks = json_to_strv(json_object_get(resolved, "tasks"));
    int class_count = names_count(sets->all);
    bool has_same_classes = count_shared_classes(parent, sets->all) == class_count &&
                            (int)json_array_size(json_object_get(parent, "classes")) == class_count;
    bool trains_another_head =
        !tasks || (names_find(tasks, "classification") >= 0 && names_count(tasks) > 1);
    return (!parent_tasks || names_find(parent_tasks, "classification") >= 0) && has_same_classes &&
           trains_another_head &&
           json_field_is(parent, "width", json_get_string(resolved, "width"));
}

/* A head that never saw a mask, or a negative image, would give arbitrary outputs. */
static bool select_tasks(json_t *resolved, bool has_masks, bool allows_image_head, GError **error)
{
    g_auto(GStrv) tasks = json_to_strv(json_object_get(resolved, "tasks"));
    if (!has_masks && names_find(tasks, "segmentation") >= 0)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the segmentation task needs masks in a train split");
    if (!allows_image_head && names_find(tasks, "classification") >= 0)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the classification task needs training images with none of the classes");
    if (!tasks) {
        names_add(&tasks, "detection");
        if (has_masks)
            names_add(&tasks, "segmentation");
        if (allows_image_head)
            names_add(&tasks, "classification");
    }
    json_object_set_new(resolved, "tasks", json_from_strv(tasks));
    if (names_find(tasks, "segmentation") < 0)
        json_object_set_new(resolved, "mask_classes", json_array());
    return true;
}

static void add_common_classes(GStrv *out, const json_t *object, char *const *allowed)
{
    g_auto(GStrv) names = json_to_strv(json_object_get(object, "mask_classes"));
    for (int i = 0; i < names_count(names); i++)
        if (names_find(allowed, names[i]) >= 0)
            names_add(out, names[i]);
}

/* The retained classes that the parent segments, and those that have masks to train on. */
static GStrv select_mask_classes(const json_t *all_stats, const json_t *parent,
                                 const class_sets *sets)
{
    GStrv mask_classes = NULL;
    add_common_classes(&mask_classes, parent, sets->retained);
    for (size_t i = 0; i < json_array_size(all_stats); i++)
        if (get_split_count(json_array_get(all_stats, i), "train", "masks"))
            add_common_classes(&mask_classes, json_array_get(all_stats, i), sets->all);
    return mask_classes;
}

/* Class directories add only whole-image labels, for classes that boxes or masks locate. */
bool select_detector_classes(json_t *resolved, const json_t *all_stats, const json_t *parent,
                             bool may_freeze_backbone, GError **error)
{
    g_auto(GStrv) data_classes = NULL;
    for (size_t i = 0; i < json_array_size(all_stats); i++) {
        const json_t *stats = json_array_get(all_stats, i);
        if (get_split_count(stats, "train", "masks") || get_split_count(stats, "train", "boxes"))
            add_listed_classes(&data_classes, stats, "located_classes");
    }
    g_auto(class_sets) sets = {0};
    if (!resolve_classes(&sets, resolved, data_classes, all_stats, parent, error))
        return false;
    /* False alarms alone can fine-tune a model, which then retains all of its classes. */
    if (!sets.trained && !(parent && are_verdict_datasets(all_stats)))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the train split has no positives: a detector needs boxes or masks in it; for "
                    "directories of classes, train a classifier");

    bool has_negative_images = false;
    for (size_t i = 0; i < json_array_size(all_stats); i++) {
        if (!check_shares_a_class(json_array_get(all_stats, i), sets.all, error))
            return false;
        has_negative_images |= has_negatives(json_array_get(all_stats, i), &sets);
    }
    g_auto(GStrv) mask_classes = select_mask_classes(all_stats, parent, &sets);
    json_object_set_new(resolved, "mask_classes", json_from_strv(mask_classes));
    bool retains_image_head = !has_negative_images && may_freeze_backbone && parent &&
                              can_retain_image_head(resolved, parent, &sets);
    if (retains_image_head) {
        json_object_set_new(resolved, "retained_tasks", json_pack("[s]", "classification"));
        json_object_set_new(resolved, "freeze", json_integer(BACKBONE_STAGES));
    }
    return select_tasks(resolved, mask_classes != NULL, has_negative_images || retains_image_head,
                        error) &&
           check_validation_positives(all_stats, sets.trained, error);
}
