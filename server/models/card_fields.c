#include "models/card_fields.h"

#include "base/names.h"

bool card_reject_field(GError **error, const char *field, const char *requirement)
{
    return fail(error, ERROR_INVALID_ARGUMENT, "the model's '%s' must be %s", field, requirement);
}

bool card_read_integer(const json_t *card, const char *field, int min, int max, int *value,
                       GError **error)
{
    double number = json_get_number(card, field);
    if (!json_is_integer(json_object_get(card, field)) || number < min || number > max) {
        g_autofree char *range = g_strdup_printf("an integer from %d to %d", min, max);
        return card_reject_field(error, field, range);
    }
    *value = (int)number;
    return true;
}

bool card_read_classes(model_config *config, const json_t *card, GError **error)
{
    config->classes = json_to_strv(json_object_get(card, "classes"));
    config->class_count = names_count(config->classes);
    if (config->class_count < 1 || config->class_count > MAX_CLASSES)
        return fail(error, ERROR_INVALID_ARGUMENT, "a model needs from 1 to %d 'classes'",
                    MAX_CLASSES);
    for (int i = 0; i < config->class_count; i++)
        if (names_find(config->classes, config->classes[i]) != i)
            return card_reject_field(error, "classes", "different from each other");
    g_auto(GStrv) retained = json_to_strv(json_object_get(card, "retained_classes"));
    for (int i = 0; i < config->class_count; i++)
        config->is_class_retained[i] = names_find(retained, config->classes[i]) >= 0;
    return true;
}
