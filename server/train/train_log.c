#include "train/train_log.h"

#include <math.h>

static void add_sum(struct value_means *means, const char *name, double sum, double count)
{
    int index = 0;
    while (index < means->entry_count && !g_str_equal(means->entries[index].name, name))
        index++;
    if (index == MAX_LOGGED_VALUES)
        return;
    means->entry_count = MAX(means->entry_count, index + 1);
    means->entries[index].name = name;
    means->entries[index].sum += sum;
    means->entries[index].count += count;
}

void value_means_add(struct value_means *means, const char *name, double value)
{
    add_sum(means, name, value, 1);
}

json_t *value_means_to_json(const struct value_means *means)
{
    json_t *json = json_object();
    for (int i = 0; i < means->entry_count; i++)
        json_object_set_new(json, means->entries[i].name,
                            json_pack("[ff]", means->entries[i].sum, means->entries[i].count));
    return json;
}

struct value_means value_means_from_json(json_t *json)
{
    struct value_means means = {0};
    const char *name;
    json_t *pair;
    json_object_foreach (json, name, pair)
        add_sum(&means, g_intern_string(name), json_number_value(json_array_get(pair, 0)),
                json_number_value(json_array_get(pair, 1)));
    return means;
}

static void add_means(json_t *point, const struct value_means *means)
{
    for (int i = 0; i < means->entry_count; i++) {
        double mean = means->entries[i].sum / means->entries[i].count;
        json_object_set_new(point, means->entries[i].name, json_float((float)mean));
    }
}

json_t *job_progress_to_json(struct job_progress progress)
{
    return json_pack("{s:i, s:o, s:f, s:f}", "epoch", progress.epoch, "fraction",
                     json_float((float)progress.fraction), "images_per_second",
                     round(10 * progress.images_per_second) / 10, "eta_seconds",
                     round(progress.eta_seconds));
}

json_t *step_record_to_json(const struct step_record *record)
{
    json_t *point =
        json_pack("{s:I, s:i, s:o}", "step", (json_int_t)record->step, "epoch", record->epoch,
                  "learning_rate", json_float((float)record->learning_rate));
    add_means(point, &record->values);
    return point;
}

json_t *epoch_record_to_json(const struct epoch_record *record)
{
    json_t *point = json_pack("{s:I, s:i, s:f}", "step", (json_int_t)record->step, "epoch",
                              record->epoch, "seconds", round(record->seconds * 10) / 10);
    add_means(point, record->values);
    json_auto_t *scores = metrics_to_json(record->scores);
    const char *key;
    json_t *value;
    json_object_foreach (scores, key, value)
        if (json_is_real(value))
            json_object_set(point, key, value);
    return point;
}
