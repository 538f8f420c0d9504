/* `firetower export`. */
#include "models/export.h"
#include "base/files.h"
#include "base/settings.h"
#include "commands/commands.h"
#include "inference/starters.h"

#include <stdio.h>

/* "site.onnx" for "models/site.safetensors". */
static char *get_default_output_path(const char *model_name)
{
    g_autofree char *name = g_path_get_basename(model_name);
    if (g_str_has_suffix(name, ".safetensors"))
        *strrchr(name, '.') = '\0';
    return g_strconcat(name, ".onnx", NULL);
}

bool command_export(char **operands, GError **error)
{
    if (operands[1])
        return fail(error, ERROR_INVALID_ARGUMENT, "export takes one MODEL");
    const char *name = operands[0];
    bool is_path = strpbrk(name, "./") || g_file_test(name, G_FILE_TEST_IS_REGULAR);
    g_autoptr(GBytes) file = is_path ? read_file(name, error) : starter_get_file(name, error);
    g_autoptr(model) m = file ? model_open(file, ENGINE_COMPILED_FLOAT, error) : NULL;
    if (!m)
        return false;
    g_autoptr(GBytes) exported = model_export_onnx(m);
    g_autofree char *path =
        settings.output ? g_strdup(settings.output) : get_default_output_path(name);
    if (!g_file_set_contents(path, g_bytes_get_data(exported, NULL),
                             (gssize)g_bytes_get_size(exported), error))
        return false;
    puts(path);
    return true;
}
