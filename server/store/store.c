/* Opening the store, and what its tables share: files and version numbers. */
#include "store/store.h"

#include "store/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

/* The kernel releases the lock when the process ends, however it ends. */
static bool lock_directory(struct store *store, GError **error)
{
    const char *directory = store->config.directory.path;
    g_autofree char *path = g_build_filename(directory, "lock", NULL);
    if (g_mkdir_with_parents(directory, 0700) != 0)
        return fail_errno(error, "create", directory);
    store->lock_descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_descriptor < 0)
        return fail_errno(error, "write in", directory);
    if (flock(store->lock_descriptor, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK
               ? fail(error, ERROR_CONFLICT,
                      "another firetower is using %s; give each its own --data", directory)
               : fail_errno(error, "lock", path);
}

/*
 * The database holds cameras' passwords. SQLite creates its other files with the database's mode,
 * so an empty database is created first; files that already exist are restricted.
 */
static bool restrict_database_files(const char *database_path, GError **error)
{
    g_autofd int created = open(database_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (created < 0 && errno != EEXIST)
        return fail_errno(error, "create", database_path);
    const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
    for (gsize i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = g_strconcat(database_path, suffixes[i], NULL);
        if (!restrict_file_to_owner(path, error))
            return false;
    }
    return true;
}

struct store *store_open(struct store_config config, GError **error)
{
    struct store *store = g_new0(struct store, 1);
    store->config = config;
    store->config.directory.path = g_strdup(config.directory.path);
    store->database_path = g_build_filename(config.directory.path, DATABASE_NAME, NULL);
    store->lock_descriptor = -1;
    store->idle_connections = g_async_queue_new();
    store->job_changes.version = 1;
    if (!lock_directory(store, error) || !restrict_database_files(store->database_path, error) ||
        !db_open(store, error)) {
        store_close(store);
        return NULL;
    }
    collections_sweep(store);
    store_abandon_runs(store, NULL, 0, RUN_INTERRUPTED, "the server stopped");
    return store;
}

void store_close(struct store *store)
{
    db_close_connections(store);
    g_async_queue_unref(store->idle_connections);
    g_clear_fd(&store->lock_descriptor, NULL);
    g_free((char *)store->config.directory.path);
    g_free(store->database_path);
    g_free(store);
}

struct data_directory store_get_data_directory(const struct store *store)
{
    return store->config.directory;
}

static gint64 find_file(db *d, const char *hash)
{
    return db_integer(d, "SELECT id FROM files WHERE hash = ?", WITH(TEXT(hash)));
}

gint64 file_put(db *d, const char *hash, GBytes *content)
{
    gint64 row = find_file(d, hash);
    if (row)
        return row;
    db_require_disk_space(d, content);
    db_run(d, "INSERT INTO files (hash, content) VALUES (?, zeroblob(?))",
           WITH(TEXT(hash), INTEGER((gint64)g_bytes_get_size(content))));
    row = db_integer(d, "SELECT last_insert_rowid()", NULL);
    db_write_content(d, "files", row, content);
    return row;
}

void file_release(db *d, const char *hash)
{
    db_run(d,
           "DELETE FROM files WHERE hash = ?1"
           " AND NOT EXISTS (SELECT 1 FROM collection_files WHERE file_id = files.id)"
           " AND NOT EXISTS (SELECT 1 FROM models WHERE hash = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM backbones WHERE hash = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM evidence WHERE hash = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM frames WHERE hash = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM clear_frames WHERE hash = ?1)"
           " AND NOT EXISTS (SELECT 1 FROM cameras WHERE snapshot = ?1)",
           WITH(TEXT(hash)));
}

gsize files_release(db *d, json_t *hashes)
{
    json_auto_t *owned = hashes;
    for (size_t i = 0; i < json_array_size(owned); i++)
        if (json_is_string(json_array_get(owned, i)))
            file_release(d, json_string_value(json_array_get(owned, i)));
    return json_array_size(owned);
}

GBytes *store_read_file(struct store *store, const char *hash, GError **error)
{
    g_autoptr(db) d = db_read(store);
    gint64 row = find_file(d, hash);
    db_require(d, row, ERROR_NOT_FOUND, "there is no file with the hash %s", hash);
    g_autoptr(GBytes) content = db_read_content(d, "files", row);
    return db_commit(d, error) ? g_steal_pointer(&content) : NULL;
}

gint64 allocate_version(db *d, const char *kind, const char *name)
{
    return db_integer(d,
                      "INSERT INTO counters VALUES (?, ?, 1)"
                      " ON CONFLICT DO UPDATE SET version = version + 1 RETURNING version",
                      WITH(TEXT(kind), TEXT(name)));
}

json_t *store_count_states(struct store *store, GError **error)
{
    g_autoptr(db) d = db_read(store);
    json_t *counts = db_json(
        d,
        /* Grouping the deliveries would sort them all. Nearly all are delivered. */
        "WITH outbox (total, pending, failed) AS MATERIALIZED (SELECT (SELECT count(*) FROM "
        "deliveries),"
        " (SELECT count(*) FROM deliveries WHERE state = 'pending'),"
        " (SELECT count(*) FROM deliveries WHERE state = 'failed')),"
        " counted (kind, state, count) AS ("
        " SELECT 'jobs', state, count(*) FROM jobs GROUP BY 2"
        " UNION ALL SELECT 'cameras', status, count(*) FROM cameras GROUP BY 2"
        " UNION ALL SELECT 'alerts', state, count(*) FROM alerts GROUP BY 2"
        " UNION ALL SELECT 'deliveries', 'pending', pending FROM outbox"
        " UNION ALL SELECT 'deliveries', 'failed', failed FROM outbox"
        " UNION ALL SELECT 'deliveries', 'delivered', total - pending - failed FROM outbox)"
        " SELECT json_group_object(kind, json(states)) FROM"
        " (SELECT kind, json_group_object(state, count) AS states FROM counted GROUP BY kind)",
        NULL);
    return db_commit_json(d, counts, error);
}
