/* The subcommands. Each runs on the main thread, and gets the arguments that are not flags. */
#pragma once

#include "base/error.h"

bool command_serve(char **no_operands, GError **error);
bool command_detect(char **paths, GError **error);
bool command_classify(char **paths, GError **error);
bool command_replay(char **directories, GError **error);
bool command_survey(char **paths, GError **error);
bool command_export(char **operands, GError **error);
bool command_health(char **no_operands, GError **error);
