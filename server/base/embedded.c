#include "base/embedded.h"

GBytes *embedded_get_bytes(const char *path)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_equal(file->path, path))
            return g_bytes_new_static(file->start, (gsize)(file->end - file->start));
    return NULL;
}
