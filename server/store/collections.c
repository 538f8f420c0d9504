/*
 * Collections of samples and their files. They are written and purged in batches, so that no
 * transaction holds the only write lock for long.
 */
#include "base/log.h"
#include "store/shared.h"

enum { BATCH_BYTES = 16 << 20, BATCH_ROWS = 2000, DELETE_FILES = 500 };

struct batch {
    struct store *store;
    gint64 collection, samples_before;
    GHashTable *files; /* hash -> GBytes */
    json_t *samples;
    gsize bytes;
};

struct upload {
    struct batch *pending;
    GThread *writer; /* of the batch before, so that the disk and the decoder work at once */
    bool published;
};

void collection_put_file(db *d, gint64 id, const char *hash, GBytes *content, gint64 added_by)
{
    gint64 file = file_put(d, hash, content);
    db_run(d, "INSERT OR IGNORE INTO collection_files VALUES (?, ?, ?)",
           WITH(INTEGER(id), INTEGER(file), INTEGER(added_by)));
}

void collection_put_sample(db *d, gint64 id, gint64 number, const json_t *record)
{
    db_run(
        d, "INSERT INTO samples VALUES (?, ?, ?, ?)",
        WITH(INTEGER(id), INTEGER(number), TEXT(json_get_string(record, "split")), JSON(record)));
}

/* Up to `limit` of the files, or all if it is negative. Returns how many. */
static gsize release_files(db *d, gint64 id, gint64 added_after, int limit)
{
    return files_release(
        d, db_json_rows(d,
                        "DELETE FROM collection_files WHERE collection_id = ?1 AND file_id IN"
                        " (SELECT file_id FROM collection_files WHERE collection_id = ?1"
                        " AND added_by > ?2 LIMIT ?3)"
                        " RETURNING (SELECT json_quote(hash) FROM files WHERE id = file_id)",
                        WITH(INTEGER(id), INTEGER(added_after), INTEGER(limit))));
}

/* An edit is visible to the versions from its own up to the next edit of its sample. */
static void delete_invisible_edits(db *d, gint64 id)
{
    db_run(d,
           "DELETE FROM sample_edits AS edit WHERE collection_id = ?1 AND NOT EXISTS"
           " (SELECT 1 FROM datasets WHERE collection_id = ?1 AND version >= edit.version"
           "  AND NOT EXISTS (SELECT 1 FROM sample_edits AS later WHERE later.collection_id = ?1"
           "   AND later.number = edit.number AND later.version > edit.version"
           "   AND later.version <= datasets.version))",
           WITH(INTEGER(id)));
}

/* A sample's original record is visible to the versions that have it and precede its first edit. */
static void release_unreferenced_files(db *d, gint64 id)
{
    files_release(
        d, db_json_rows(
               d,
               "WITH visible (record) AS MATERIALIZED ("
               "  SELECT record FROM sample_edits WHERE collection_id = ?1 AND record NOTNULL"
               "  UNION ALL SELECT record FROM samples WHERE collection_id = ?1 AND EXISTS"
               "  (SELECT 1 FROM datasets WHERE collection_id = ?1 AND size >= samples.number"
               "   AND NOT EXISTS (SELECT 1 FROM sample_edits AS edit WHERE edit.collection_id = ?1"
               "    AND edit.number = samples.number AND edit.version <= datasets.version)))"
               " DELETE FROM collection_files WHERE collection_id = ?1 AND file_id NOT IN"
               " (SELECT id FROM files WHERE hash IN (SELECT record ->> 'image' FROM visible"
               "  UNION SELECT record ->> 'mask' FROM visible))"
               " RETURNING (SELECT json_quote(hash) FROM files WHERE id = file_id)",
               WITH(INTEGER(id))));
}

void collection_compact(db *d, gint64 id)
{
    bool has_edits =
        db_integer(d, "SELECT 1 FROM sample_edits WHERE collection_id = ?", WITH(INTEGER(id)));
    gint64 size =
        db_integer(d, "SELECT max(size) FROM datasets WHERE collection_id = ?", WITH(INTEGER(id)));
    bool is_truncated = db_run(d, "DELETE FROM samples WHERE collection_id = ? AND number > ?",
                               WITH(INTEGER(id), INTEGER(size)));
    if (has_edits) {
        delete_invisible_edits(d, id);
        release_unreferenced_files(d, id);
    } else if (is_truncated) {
        release_files(d, id, size, -1);
    }
}

/* What cannot be purged now stays invisible, and the next start tries again. */
void collection_purge(struct store *store, gint64 id)
{
    for (bool has_more = true; has_more;) {
        g_autoptr(db) d = db_write(store);
        has_more =
            release_files(d, id, -1, DELETE_FILES) ||
            db_run(d,
                   "DELETE FROM samples WHERE collection_id = ?1"
                   " AND number > (SELECT max(number) FROM samples WHERE collection_id = ?1) - ?2",
                   WITH(INTEGER(id), INTEGER(BATCH_ROWS)));
        if (!has_more)
            db_run(d, "DELETE FROM collections WHERE id = ?", WITH(INTEGER(id)));
        g_autoptr(GError) error = NULL;
        if (!db_commit(d, &error)) {
            log_error("could not free a dataset's space: %s", error->message);
            return;
        }
    }
}

void collections_sweep(struct store *store)
{
    db *d = db_read(store);
    json_auto_t *ids = db_json_rows(
        d, "SELECT id FROM collections EXCEPT SELECT collection_id FROM datasets", NULL);
    db_close(d);
    for (size_t i = 0; i < json_array_size(ids); i++)
        collection_purge(store, json_integer_value(json_array_get(ids, i)));
}

static struct batch *batch_new(struct store *store, gint64 collection, gint64 samples_before)
{
    struct batch batch = {
        store,
        collection,
        samples_before,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        json_array(),
        0};
    return g_memdup2(&batch, sizeof batch);
}

static void batch_free(struct batch *batch)
{
    g_hash_table_unref(batch->files);
    json_decref(batch->samples);
    g_free(batch);
}

static gint64 count_samples(const struct batch *batch)
{
    return batch->samples_before + (gint64)json_array_size(batch->samples);
}

static void write_batch(db *d, const struct batch *batch)
{
    GHashTableIter files;
    g_hash_table_iter_init(&files, batch->files);
    for (void *hash, *content; g_hash_table_iter_next(&files, &hash, &content);)
        collection_put_file(d, batch->collection, hash, content, 0);
    for (size_t i = 0; i < json_array_size(batch->samples); i++)
        collection_put_sample(d, batch->collection, batch->samples_before + (gint64)i + 1,
                              json_array_get(batch->samples, i));
}

/* A thread, whose result is its GError or NULL. It frees the batch. */
static void *commit_batch(void *batch)
{
    GError *error = NULL;
    g_autoptr(db) d = db_write(((struct batch *)batch)->store);
    write_batch(d, batch);
    batch_free(batch);
    db_commit(d, &error);
    return error;
}

static bool join_writer(upload *u, GError **error)
{
    GError *writer_error = u->writer ? g_thread_join(g_steal_pointer(&u->writer)) : NULL;
    if (writer_error)
        g_propagate_error(error, writer_error);
    return !writer_error;
}

static bool flush_if_full(upload *u, GError **error)
{
    struct batch *batch = u->pending;
    if (batch->bytes < BATCH_BYTES &&
        g_hash_table_size(batch->files) + json_array_size(batch->samples) < BATCH_ROWS)
        return true;
    if (!join_writer(u, error))
        return false;
    u->pending = batch_new(batch->store, batch->collection, count_samples(batch));
    u->writer = g_thread_new("upload", commit_batch, batch);
    return true;
}

upload *upload_begin(struct store *store, GError **error)
{
    g_autoptr(db) d = db_write(store);
    gint64 id = db_integer(d, "INSERT INTO collections DEFAULT VALUES RETURNING id", NULL);
    if (!db_commit(d, error))
        return NULL;
    upload *u = g_new0(upload, 1);
    u->pending = batch_new(store, id, 0);
    return u;
}

char *upload_add_file(upload *u, GBytes *content, GError **error)
{
    g_autofree char *hash = sha256_hex(content);
    g_hash_table_insert(u->pending->files, g_strdup(hash), g_bytes_ref(content));
    u->pending->bytes += g_bytes_get_size(content);
    return flush_if_full(u, error) ? g_steal_pointer(&hash) : NULL;
}

bool upload_add_sample(upload *u, json_t *record, GError **error)
{
    json_array_append(u->pending->samples, record);
    return flush_if_full(u, error);
}

json_t *upload_publish(upload *u, const char *name, gint64 run, const json_t *report,
                       GError **error)
{
    if (!join_writer(u, error))
        return NULL;
    g_autoptr(db) d = db_write(u->pending->store);
    write_batch(d, u->pending);
    g_autofree char *output = run ? run_get_output_name(d, run) : g_strdup(name);
    json_auto_t *dataset =
        dataset_insert(d, (struct dataset_version){.name = output,
                                                   .number = allocate_version(d, "dataset", output),
                                                   .collection = u->pending->collection,
                                                   .size = count_samples(u->pending),
                                                   .report = report});
    if (run)
        run_finish_with_dataset(d, run, dataset);
    u->published = commit_job_change(d, error);
    return u->published ? json_incref(dataset) : NULL;
}

void upload_free(upload *u)
{
    join_writer(u, NULL);
    if (!u->published)
        collection_purge(u->pending->store, u->pending->collection);
    batch_free(u->pending);
    g_free(u);
}
