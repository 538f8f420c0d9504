#include "base/spool.h"

#include <fcntl.h>
#include <unistd.h>

int spool_open(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "spool-XXXXXX", NULL);
    int spool = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (spool < 0)
        fail_errno(error, "write in", directory);
    else
        unlink(path);
    return spool;
}

bool spool_write(int spool, const char *data, gsize size, GError **error)
{
    for (ssize_t written; size > 0; data += written, size -= (gsize)written) {
        written = write(spool, data, size);
        if (written < 0)
            return fail_errno(error, "write", "a temporary file");
    }
    return true;
}

bool spool_write_bytes(int spool, GBytes *bytes, GError **error)
{
    return spool_write(spool, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

GBytes *spool_map(int spool, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(spool, FALSE, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}
