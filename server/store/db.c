#include "store/db.h"

#include "base/embedded.h"
#include "store/handle.h"

#include <errno.h>
#include <sqlite3.h>

enum { MAX_IDLE_CONNECTIONS = 8, BUSY_TIMEOUT_MSEC = 30000 };

/* Tells a firetower database from any other: "FIRE". */
#define APPLICATION_ID 0x46495245

struct db {
    struct store *store;
    sqlite3 *connection;
    GHashTable *statements;
    GError *error;
    bool is_writer;
    bool has_new_event;
};

static bool check_status(db *d, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    if (status == SQLITE_FULL || (status == SQLITE_IOERR && errno_is_disk_full(errno)))
        return db_require(
            d, false, ERROR_DISK_FULL,
            "the disk is full, so nothing was changed; free some space and try again");
    return db_require(d, false, status == SQLITE_TOOBIG ? ERROR_TOO_LARGE : ERROR_INTERNAL,
                      "the database failed: %s", sqlite3_errmsg(d->connection));
}

static void execute_script(db *d, const char *script)
{
    if (db_ok(d))
        check_status(d, sqlite3_exec(d->connection, script, NULL, NULL, NULL));
}

static void finalize_statement(void *statement)
{
    sqlite3_finalize(statement);
}

static db *acquire_connection(struct store *store)
{
    db *d = g_async_queue_try_pop(store->idle_connections);
    if (d)
        return d;
    d = g_new0(db, 1);
    d->store = store;
    d->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    check_status(
        d, sqlite3_open_v2(store->database_path, &d->connection,
                           SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    sqlite3_busy_timeout(d->connection, BUSY_TIMEOUT_MSEC);
    execute_script(d, "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;"
                      "PRAGMA journal_size_limit = 67108864");
    return d;
}

db *db_read(struct store *store)
{
    db *d = acquire_connection(store);
    db_run(d, "BEGIN", NULL);
    return d;
}

static void acquire_writer_lock(struct store *store, struct ticket_queue *queue)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->writer_lock.mutex);
    const struct ticket_queue *priority = &store->writer_lock.priority;
    guint ticket = queue->next_ticket++;
    while (store->writer_lock.is_held || queue->head_ticket != ticket ||
           (queue != priority && priority->head_ticket != priority->next_ticket))
        g_cond_wait(&store->writer_lock.released, &store->writer_lock.mutex);
    queue->head_ticket++;
    store->writer_lock.is_held = true;
}

static db *begin_write(struct store *store, struct ticket_queue *queue)
{
    acquire_writer_lock(store, queue);
    db *d = acquire_connection(store);
    d->is_writer = true;
    /* A cache large enough for the hash index, which an import accesses randomly. */
    execute_script(d, "PRAGMA cache_size = -16000");
    db_run(d, "BEGIN IMMEDIATE", NULL);
    return d;
}

db *db_write(struct store *store)
{
    return begin_write(store, &store->writer_lock.normal);
}

db *db_write_priority(struct store *store)
{
    return begin_write(store, &store->writer_lock.priority);
}

bool db_commit(db *d, GError **error)
{
    db_run(d, "COMMIT", NULL);
    if (d->error)
        g_propagate_error(error, g_error_copy(d->error));
    return db_ok(d);
}

json_t *db_commit_json(db *d, json_t *value, GError **error)
{
    if (db_commit(d, error))
        return value;
    json_decref(value);
    return NULL;
}

record_list *db_commit_list(db *d, record_list *list, GError **error)
{
    if (db_commit(d, error))
        return list;
    record_list_free(list);
    return NULL;
}

static void free_connection(db *d)
{
    g_hash_table_unref(d->statements);
    sqlite3_close(d->connection);
    g_free(d);
}

void db_close(db *d)
{
    struct store *store = d->store;
    if (!sqlite3_get_autocommit(d->connection))
        sqlite3_exec(d->connection, "ROLLBACK", NULL, NULL, NULL);
    if (d->is_writer) {
        sqlite3_exec(d->connection, "PRAGMA cache_size = -2000", NULL, NULL, NULL);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->writer_lock.mutex);
        store->writer_lock.is_held = false;
        g_cond_broadcast(&store->writer_lock.released);
    }
    if (d->has_new_event && store->event_listener)
        store->event_listener(store->event_listener_context);
    d->is_writer = d->has_new_event = false;
    bool is_reusable = !d->error || error_is_caused_by_input(d->error);
    g_clear_error(&d->error);
    if (is_reusable && g_async_queue_length(store->idle_connections) < MAX_IDLE_CONNECTIONS)
        g_async_queue_push_front(store->idle_connections, d);
    else
        free_connection(d);
}

void db_close_connections(struct store *store)
{
    g_clear_pointer(&store->anchor_connection, db_close);
    for (db *d; (d = g_async_queue_try_pop(store->idle_connections));)
        free_connection(d);
}

struct store *db_get_store(const db *d)
{
    return d->store;
}

void db_mark_new_event(db *d)
{
    d->has_new_event = true;
}

bool db_ok(const db *d)
{
    return !d->error;
}

bool db_require(db *d, bool condition, enum error_code code, const char *format, ...)
{
    if (condition || d->error)
        return db_ok(d);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(&d->error, code, "%s", message);
}

static int bind_parameter(sqlite3_stmt *statement, int index, const struct binding *binding)
{
    if (binding->type == BIND_INTEGER)
        return sqlite3_bind_int64(statement, index, binding->integer);
    if (binding->type == BIND_JSON && binding->json)
        return sqlite3_bind_text(statement, index, json_dumps(binding->json, JSON_COMPACT), -1,
                                 free);
    return sqlite3_bind_text(statement, index, binding->text, -1, SQLITE_TRANSIENT);
}

typedef sqlite3_stmt cursor;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cursor, sqlite3_reset)

static cursor *prepare_statement(db *d, const char *sql, const struct binding *bindings)
{
    sqlite3_stmt *statement = g_hash_table_lookup(d->statements, sql);
    if (db_ok(d) && !statement &&
        check_status(d, sqlite3_prepare_v3(d->connection, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                           &statement, NULL)))
        g_hash_table_insert(d->statements, (void *)sql, statement);
    for (int i = 0; db_ok(d) && bindings && bindings[i].type; i++)
        check_status(d, bind_parameter(statement, i + 1, &bindings[i]));
    return statement;
}

static bool step_row(db *d, cursor *rows)
{
    int status = db_ok(d) ? sqlite3_step(rows) : SQLITE_DONE;
    return check_status(d, status) && status == SQLITE_ROW;
}

static json_t *parse_row_json(db *d, cursor *rows)
{
    const char *text = (const char *)sqlite3_column_text(rows, 0);
    json_t *value = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    db_require(d, value || !text, ERROR_INTERNAL, "the database holds malformed JSON");
    return value;
}

gint64 db_run(db *d, const char *sql, const struct binding *bindings)
{
    g_autoptr(cursor) rows = prepare_statement(d, sql, bindings);
    while (step_row(d, rows))
        ;
    return db_ok(d) ? sqlite3_changes64(d->connection) : 0;
}

gint64 db_integer(db *d, const char *sql, const struct binding *bindings)
{
    g_autoptr(cursor) rows = prepare_statement(d, sql, bindings);
    return step_row(d, rows) ? sqlite3_column_int64(rows, 0) : 0;
}

char *db_text(db *d, const char *sql, const struct binding *bindings)
{
    g_autoptr(cursor) rows = prepare_statement(d, sql, bindings);
    return step_row(d, rows) ? g_strdup((const char *)sqlite3_column_text(rows, 0)) : NULL;
}

json_t *db_json(db *d, const char *sql, const struct binding *bindings)
{
    g_autoptr(cursor) rows = prepare_statement(d, sql, bindings);
    return step_row(d, rows) ? parse_row_json(d, rows) : NULL;
}

json_t *db_json_rows(db *d, const char *sql, const struct binding *bindings)
{
    g_autoptr(cursor) rows = prepare_statement(d, sql, bindings);
    json_t *items = json_array();
    while (step_row(d, rows))
        json_array_append_new(items, parse_row_json(d, rows));
    return items;
}

static record_list *read_records(db *d, cursor *rows, guint limit)
{
    record_list *list = record_list_new();
    while ((list->has_more = step_row(d, rows)) && list->records->len < limit) {
        struct record record = {sqlite3_column_int64(rows, 1),
                                g_strdup((const char *)sqlite3_column_text(rows, 0))};
        db_require(d, record.json, ERROR_INTERNAL, "the database holds a malformed record");
        g_array_append_val(list->records, record);
    }
    return list;
}

record_list *db_list(db *d, const char *sql, const struct binding *bindings)
{
    g_autoptr(cursor) rows = prepare_statement(d, sql, bindings);
    return read_records(d, rows, G_MAXUINT);
}

record_list *db_page(db *d, struct page_query query, const struct binding *bindings,
                     struct page page)
{
    g_autoptr(cursor) rows = prepare_statement(
        d, page.is_newest_first ? query.newest_first : query.oldest_first, bindings);
    gint64 after = page.is_newest_first && !page.after ? G_MAXINT64 : page.after;
    if (db_ok(d))
        check_status(
            d, sqlite3_bind_int64(rows, sqlite3_bind_parameter_index(rows, ":cursor"), after));
    return read_records(d, rows, (guint)page.limit);
}

GBytes *db_read_content(db *d, const char *table, gint64 row)
{
    sqlite3_blob *blob;
    if (!db_ok(d) ||
        !check_status(d, sqlite3_blob_open(d->connection, "main", table, "content", row, 0, &blob)))
        return NULL;
    int size = sqlite3_blob_bytes(blob);
    g_autofree void *content = g_malloc((gsize)size);
    check_status(d, sqlite3_blob_read(blob, content, size, 0));
    sqlite3_blob_close(blob);
    return db_ok(d) ? g_bytes_new_take(g_steal_pointer(&content), (gsize)size) : NULL;
}

/* The content is written twice: to the WAL, and then to the database. */
void db_require_disk_space(db *d, GBytes *content)
{
    if (db_ok(d))
        check_disk_space(d->store->config.directory, 2 * g_bytes_get_size(content), &d->error);
}

void db_write_content(db *d, const char *table, gint64 row, GBytes *content)
{
    sqlite3_blob *blob;
    if (!db_ok(d) ||
        !check_status(d, sqlite3_blob_open(d->connection, "main", table, "content", row, 1, &blob)))
        return;
    check_status(d, sqlite3_blob_write(blob, g_bytes_get_data(content, NULL),
                                       (int)g_bytes_get_size(content), 0));
    check_status(d, sqlite3_blob_close(blob));
}

/* user_version counts the migrations that were applied. */
static bool apply_migrations(struct store *store, GError **error)
{
    g_autoptr(db) d = db_write(store);
    gint64 applied_count = db_integer(d, "PRAGMA user_version", NULL), migration_count = 0;
    db_require(d,
               db_integer(d, "PRAGMA application_id", NULL) == APPLICATION_ID ||
                   db_integer(d, "SELECT count(*) FROM sqlite_schema", NULL) == 0,
               ERROR_CONFLICT, "%s is not firetower's database", store->database_path);
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        if (!g_str_has_prefix(file->path, "migrations/") || ++migration_count <= applied_count)
            continue;
        g_autofree char *script = g_strdup_printf(
            "%.*s PRAGMA user_version = %d; PRAGMA application_id = %d",
            (int)(file->end - file->start), file->start, (int)migration_count, APPLICATION_ID);
        execute_script(d, script);
    }
    db_require(d, sqlite3_db_readonly(d->connection, "main") == 0, ERROR_CONFLICT,
               "%s is read-only; give the server's user the right to write it",
               store->database_path);
    db_require(d, applied_count <= migration_count, ERROR_CONFLICT,
               "%s is from a newer firetower (format %d; this one reads %d); upgrade",
               store->database_path, (int)applied_count, (int)migration_count);
    return db_commit(d, error);
}

bool db_open(struct store *store, GError **error)
{

    db *first = acquire_connection(store);
    /* auto_vacuum returns freed pages to the file system. */
    execute_script(first, "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL");
    g_async_queue_push(store->idle_connections,
                       first); /* with any failure, for apply_migrations() to report */
    if (!apply_migrations(store, error))
        return false;
    /*
     * One connection stays open. Closing the last one deletes the WAL index, and re-creating it
     * needs disk space, so on a full disk no read would succeed.
     */
    db *anchor = store->anchor_connection = db_read(store);
    db_integer(anchor, "PRAGMA user_version", NULL);
    return db_commit(anchor, error);
}
