/* Parses YAML into JSON values, with limits on its size. Stateless. */
#pragma once

#include "base/json.h"

/* The first document of a YAML text, as JSON. `what` names the text in the error. */
json_t *yaml_parse(GBytes *text, const char *what, GError **error);
