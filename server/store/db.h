/*
 * Private to store/: a transaction on SQLite. Like a tensor scope, it keeps its first failure and
 * skips what follows, so statements run in sequence and db_commit() is the one check. One thread
 * uses it.
 */
#pragma once

#include "store/store.h"

typedef struct db db;

/* Opens the store's database file, and migrates it. */
bool db_open(struct store *store, GError **error);
/* Closes every connection. No transaction may be open. */
void db_close_connections(struct store *store);

db *db_read(struct store *store);
/* Blocks until it holds the writer lock, which db_close() releases. */
db *db_write(struct store *store);
/* For a camera's frame: it waits only for the current writer, and for other frames. */
db *db_write_priority(struct store *store);
bool db_commit(db *d, GError **error);
/* Rolls back whatever was not committed. */
void db_close(db *d);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(db, db_close)

/* Has db_close() call the store's event listener. */
void db_mark_new_event(db *d);

bool db_ok(const db *d);
struct store *db_get_store(const db *d);

/* Fails the transaction unless `condition` holds. Returns db_ok(). */
bool db_require(db *d, bool condition, enum error_code code, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* A statement's arguments. A NULL text or JSON value is SQL's NULL. */
struct binding {
    enum { BIND_END, BIND_TEXT, BIND_INTEGER, BIND_JSON } type;
    const char *text;
    gint64 integer;
    const json_t *json;
};

#define TEXT(value) {BIND_TEXT, .text = (value)}
#define INTEGER(value) {BIND_INTEGER, .integer = (value)}
#define JSON(value) {BIND_JSON, .json = (value)}
#define WITH(...) ((const struct binding[]){__VA_ARGS__, {0}})

/* `sql` must be a literal, as statements are cached by its address. `bindings` may be NULL. */

/* Returns how many rows it changed. */
gint64 db_run(db *d, const char *sql, const struct binding *bindings);
/* These read the first column. Without a row, they give 0 or NULL. */
gint64 db_integer(db *d, const char *sql, const struct binding *bindings);
char *db_text(db *d, const char *sql, const struct binding *bindings);
json_t *db_json(db *d, const char *sql, const struct binding *bindings);
/* An array, with the JSON in each row. */
json_t *db_json_rows(db *d, const char *sql, const struct binding *bindings);

/* These commit and return their argument, or free it on failure. */
json_t *db_commit_json(db *d, json_t *value, GError **error);
record_list *db_commit_list(db *d, record_list *list, GError **error);

/* Every row of a query that selects JSON and then its key. */
record_list *db_list(db *d, const char *sql, const struct binding *bindings);

struct page_query {
    const char *oldest_first, *newest_first;
};

/* `query` selects a JSON item and then `key`, a positive integer, and ends in its WHERE clause. */
#define PAGED(query, key)                                                                          \
    ((struct page_query){query " AND " key " > :cursor ORDER BY " key,                             \
                         query " AND " key " < :cursor ORDER BY " key " DESC"})

record_list *db_page(db *d, struct page_query query, const struct binding *bindings,
                     struct page page);

/* The `content` column of a row, moved without a copy. Writing needs a zeroblob of its size. */
GBytes *db_read_content(db *d, const char *table, gint64 row);
void db_write_content(db *d, const char *table, gint64 row, GBytes *content);
void db_require_disk_space(db *d, GBytes *content);
