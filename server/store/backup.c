#include "store/store.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sqlite3.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)

/* One read transaction, which holds up no writer. */
static bool copy_database(const char *source, const char *target, GError **error)
{
    g_autoptr(sqlite3) connection = NULL;
    char *command = sqlite3_mprintf("PRAGMA busy_timeout = 30000; VACUUM INTO %Q", target);
    bool copied = sqlite3_open_v2(source, &connection, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
                  sqlite3_exec(connection, command, NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_free(command);
    return copied ||
           fail(error, ERROR_INTERNAL, "cannot back up %s: %s", source, sqlite3_errmsg(connection));
}

bool store_backup(const char *directory, const char *path, GError **error)
{
    g_autofree char *source = g_build_filename(directory, DATABASE_NAME, NULL);
    GStatBuf source_info, target_info;
    if (g_stat(source, &source_info) != 0)
        return fail(error, ERROR_NOT_FOUND, "there is no %s; give the server's --data", source);
    if (g_stat(path, &target_info) == 0 && source_info.st_dev == target_info.st_dev &&
        source_info.st_ino == target_info.st_ino)
        return fail(error, ERROR_INVALID_ARGUMENT, "%s is the database itself; name another file",
                    path);

    /* An earlier backup at `path` is replaced only by a whole one. */
    g_autofree char *partial = g_strconcat(path, ".partial", NULL),
                    *parent = g_path_get_dirname(path);
    g_unlink(partial); /* a leftover would keep its own mode */
    g_autofd int file = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(error, "write", path);
    g_autofd int parent_descriptor = open(parent, O_RDONLY | O_CLOEXEC);
    bool done =
        copy_database(source, partial, error) &&
        ((fsync(file) == 0 && g_rename(partial, path) == 0 && fsync(parent_descriptor) == 0) ||
         fail_errno(error, "write", path));
    if (!done)
        g_unlink(partial);
    return done;
}
