#include "train/suitability.h"

#include "base/names.h"
#include "models/architecture.h"

gint64 get_split_count(const json_t *stats, const char *split, const char *key)
{
    return json_get_integer(json_object_get(json_object_get(stats, "splits"), split), key);
}

gint64 sum_split_counts(const json_t *all_stats, const char *split, const char *key)
{
    gint64 count = 0;
    for (size_t i = 0; i < json_array_size(all_stats); i++)
        count += get_split_count(json_array_get(all_stats, i), split, key);
    return count;
}

bool has_class_examples(const json_t *all_stats, const char *split, const char *class_name)
{
    char *const class_list[] = {(char *)class_name, NULL};
    for (size_t i = 0; i < json_array_size(all_stats); i++) {
        const json_t *stats = json_array_get(all_stats, i);
        g_auto(GStrv) mask_classes = json_to_strv(json_object_get(stats, "mask_classes"));
        if (get_split_count(stats, split, "masks") && names_find(mask_classes, class_name) >= 0)
            return true;
        json_t *split_stats = json_object_get(json_object_get(stats, "splits"), split);
        const char *name;
        json_t *count;
        json_object_foreach (json_object_get(split_stats, "classes"), name, count)
            if (json_integer_value(count) > 0 && names_find(class_list, name) == 0)
                return true;
    }
    return false;
}

bool are_verdict_datasets(const json_t *all_stats)
{
    for (size_t i = 0; i < json_array_size(all_stats); i++)
        if (!json_field_is(json_array_get(all_stats, i), "format", "alerts"))
            return false;
    return true;
}

int count_shared_classes(const json_t *stats, char *const *classes)
{
    g_auto(GStrv) names = json_to_strv(json_object_get(stats, "classes"));
    int shared = 0;
    for (int i = 0; i < names_count(names); i++)
        shared += names_find(classes, names[i]) >= 0;
    return shared;
}

static bool fail_on_classes(const json_t *stats, char *const *classes, const char *problem,
                            GError **error)
{
    g_autofree char *found = json_list_names(json_object_get(stats, "classes"));
    g_autofree char *expected = g_strjoinv(", ", (GStrv)classes);
    return fail(error, ERROR_INVALID_ARGUMENT,
                "dataset '%s' has %s: it has [%s], and the model [%s]",
                json_get_string(stats, "name"), problem, found, expected);
}

bool check_shares_a_class(const json_t *stats, char *const *classes, GError **error)
{
    return count_shared_classes(stats, classes) > 0 ||
           fail_on_classes(stats, classes, "none of the model's classes", error);
}

bool check_has_labels(const json_t *stats, const char *split, GError **error)
{
    return get_split_count(stats, split, "labels") == get_split_count(stats, split, "images") ||
           fail(error, ERROR_INVALID_ARGUMENT,
                "a classifier needs a directory for each class, but in dataset '%s' (%s) not every "
                "image has one",
                json_get_string(stats, "name"), json_get_string(stats, "format"));
}

bool check_has_all_classes(const json_t *stats, char *const *classes, GError **error)
{
    int class_count = (int)json_array_size(json_object_get(stats, "classes"));
    return count_shared_classes(stats, classes) == class_count ||
           fail_on_classes(stats, classes, "a class that the model lacks", error);
}

void select_synthetic_classes(json_t *resolved)
{
    json_object_update_new(resolved, json_pack("{s:[ss], s:[ss], s:[sss]}", "classes", "fire",
                                               "smoke", "mask_classes", "fire", "smoke", "tasks",
                                               "detection", "segmentation", "classification"));
}

bool check_evaluable(const json_t *stats, const json_t *card, const char *split, GError **error)
{
    g_auto(GStrv) classes = json_to_strv(json_object_get(card, "classes"));
    if (model_card_has_task(card, TASK_STYLIZE))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "a stylizer has no scores; look at a stylize job's images");
    if (model_card_reads_background(card))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "model '%s' is a camera model, which cannot run on single images; score it "
                    "with `firetower replay`",
                    json_get_string(card, "name"));
    if (!get_split_count(stats, split, "images"))
        return fail(error, ERROR_INVALID_ARGUMENT, "dataset '%s' has no %s split",
                    json_get_string(stats, "name"), split);
    if (model_card_has_task(card, TASK_DETECT))
        return check_shares_a_class(stats, classes, error);
    return check_has_all_classes(stats, classes, error) && check_has_labels(stats, split, error);
}
