#include "base/files.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

GBytes *read_file(const char *path, GError **error)
{
    char *content;
    gsize size;
    return g_file_get_contents(path, &content, &size, error) ? g_bytes_new_take(content, size)
                                                             : NULL;
}

bool restrict_file_to_owner(const char *path, GError **error)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return errno == ENOENT || fail_errno(error, "read", path);
    if (!(info.st_mode & (S_IRWXG | S_IRWXO)) || chmod(path, info.st_mode & S_IRWXU) == 0)
        return true;
    /* Only the owner may change the mode. Access through the group alone is then acceptable. */
    return !(info.st_mode & S_IRWXO) || fail_errno(error, "set mode 0600 on", path);
}

bool check_disk_space(struct data_directory directory, gsize bytes, GError **error)
{
    struct statvfs disk;
    if (statvfs(directory.path, &disk) != 0)
        return fail_errno(error, "measure", directory.path);
    gint64 available = (gint64)(disk.f_bavail * disk.f_frsize);
    return available - (gint64)bytes >= directory.reserve_mb * MEGABYTE ||
           fail(error, ERROR_DISK_FULL,
                "the disk is full: %d MB are free, and %d are kept for alerts (--reserve-mb); free "
                "some space, or delete datasets or models",
                (int)(available / MEGABYTE), directory.reserve_mb);
}
