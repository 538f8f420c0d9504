#include "models/model_config.h"

#include "models/architecture.h"
#include "models/card_fields.h"

static bool parse_common_fields(model_config *config, const json_t *card, GError **error)
{
    const char *backbone = json_get_string(card, "backbone");
    config->backbone = backbone_find(backbone ? backbone : "", error);
    if (!config->backbone ||
        !card_read_integer(card, "size", MIN_INPUT_SIZE, MAX_INPUT_SIZE, &config->size, error))
        return false;
    if (config->size % NETWORK_STRIDE)
        return card_reject_field(error, "size", "a multiple of 32");

    bool has_temperature = json_object_get(card, "temperature") != NULL;
    double temperature = has_temperature ? json_get_number(card, "temperature") : 1;
    if (temperature < MIN_TEMPERATURE || temperature > MAX_TEMPERATURE)
        return card_reject_field(error, "temperature", "from 0.25 to 4");
    config->temperature = (float)temperature;

    config->architecture = architecture_find(json_get_string(card, "architecture"));
    if (!config->architecture) {
        g_autofree char *names = architecture_list_names();
        return card_reject_field(error, "architecture", names);
    }
    config->task = config->architecture->task;
    if (config->backbone->reads_background && config->task != TASK_DETECT)
        return card_reject_field(error, "backbone", "one with a single input, so not tower");
    return true;
}

model_config *model_config_from_card(json_t *card, GError **error)
{
    g_autoptr(model_config) config = g_new0(model_config, 1);
    if (!parse_common_fields(config, card, error) ||
        !config->architecture->parse_config(config, card, error))
        return NULL;
    return g_steal_pointer(&config);
}

void model_config_free(model_config *config)
{
    g_strfreev(config->classes);
    g_free(config);
}

graph *model_config_build_graph(const model_config *config)
{
    return config->architecture->build_graph(config);
}
