/* Validated reads of a model card's fields, for the architectures' parse_config(). */
#pragma once

#include "models/model_config.h"

/* Fails with "the model's 'FIELD' must be REQUIREMENT". */
bool card_reject_field(GError **error, const char *field, const char *requirement);

bool card_read_integer(const json_t *card, const char *field, int min, int max, int *value,
                       GError **error);

/* Sets config->classes, class_count and is_class_retained. */
bool card_read_classes(model_config *config, const json_t *card, GError **error);
