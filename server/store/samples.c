/* A dataset's samples: reading them, and the changes that each create the next version. */
#include "base/secrets.h"
#include "dataset/statistics.h"
#include "store/shared.h"

#define SAMPLE_JSON "json_set(record, '$.number', number)"

record_list *store_list_samples(struct store *store, const char *ref, const char *split,
                                struct page page, GError **error)
{
    g_autoptr(db) d = db_read(store);
    gint64 id = find_dataset(d, ref);
    record_list *list = db_page(d,
                                PAGED("SELECT " SAMPLE_JSON ", number FROM dataset_samples"
                                      " WHERE dataset_id = ? AND split = coalesce(?, split)",
                                      "number"),
                                WITH(INTEGER(id), TEXT(split)), page);
    return db_commit_list(d, list, error);
}

static json_t *find_sample(db *d, gint64 dataset_id, const char *ref, gint64 number)
{
    json_t *record = db_json(
        d, "SELECT " SAMPLE_JSON " FROM dataset_samples WHERE dataset_id = ? AND number = ?",
        WITH(INTEGER(dataset_id), INTEGER(number)));
    db_require(d, record, ERROR_NOT_FOUND, "dataset '%s' has no sample %" G_GINT64_FORMAT, ref,
               number);
    return record;
}

json_t *store_get_sample(struct store *store, const char *ref, gint64 number, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(d, find_sample(d, find_dataset(d, ref), ref, number), error);
}

/* The next version of a dataset while it is changed. Its row exists, so its samples can be read. */
typedef struct {
    db *d;
    gint64 id;
    gint64 collection, version, size, removed_count;
    json_t *report; /* owned */
} dataset_editor;

static void dataset_editor_clear(dataset_editor *editor)
{
    json_decref(editor->report);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dataset_editor, dataset_editor_clear)

/* Starts as a copy of the newest version of `name`, or as an empty one with `initial_report`. */
static dataset_editor begin_version(db *d, const char *name, const json_t *initial_report)
{
    dataset_editor editor = {.d = d};
    if (initial_report &&
        !db_integer(d, "SELECT 1 FROM datasets WHERE name = ?", WITH(TEXT(name)))) {
        editor.collection =
            db_integer(d, "INSERT INTO collections DEFAULT VALUES RETURNING id", NULL);
        editor.report = json_deep_copy(initial_report);
    } else {
        gint64 base = find_dataset(d, name);
        editor.collection =
            db_integer(d, "SELECT collection_id FROM datasets WHERE id = ?", WITH(INTEGER(base)));
        editor.size = db_integer(d, "SELECT size FROM datasets WHERE id = ?", WITH(INTEGER(base)));
        editor.removed_count =
            db_integer(d, "SELECT removed_count FROM datasets WHERE id = ?", WITH(INTEGER(base)));
        editor.report = db_json(d, "SELECT report FROM datasets WHERE id = ?", WITH(INTEGER(base)));
    }
    editor.version = allocate_version(d, "dataset", name);
    json_decref(dataset_insert(d, (struct dataset_version){name, editor.version, editor.collection,
                                                           editor.size, editor.removed_count,
                                                           editor.report}));
    editor.id = find_dataset(d, name);
    return editor;
}

/* Returns the version's description. */
static json_t *finish_version(const dataset_editor *editor)
{
    db_run(editor->d, "UPDATE datasets SET removed_count = ?, report = ? WHERE id = ?",
           WITH(INTEGER(editor->removed_count), JSON(editor->report), INTEGER(editor->id)));
    return describe_dataset(editor->d, editor->id);
}

static void set_file_field(const dataset_editor *editor, json_t *record, const char *field,
                           GBytes *content, gint64 added_by)
{
    g_autofree char *hash = content ? sha256_hex(content) : NULL;
    json_object_set_new(record, field, hash ? json_string(hash) : json_null());
    if (content)
        collection_put_file(editor->d, editor->collection, hash, content, added_by);
}

/* `previous` comes from find_sample(). A NULL `record` removes it. The caller counts `record`. */
static void replace_sample(dataset_editor *editor, const json_t *previous, json_t *record)
{
    dataset_stats_remove(editor->report, previous);
    editor->removed_count += !record;
    json_object_del(record, "number");
    db_run(editor->d, "INSERT OR REPLACE INTO sample_edits VALUES (?, ?, ?, ?, ?)",
           WITH(INTEGER(editor->collection), INTEGER(json_get_integer(previous, "number")),
                INTEGER(editor->version), TEXT(json_get_string(record, "split")), JSON(record)));
}

/* An import may have stored one image several times. */
static json_t *find_samples_with_image(const dataset_editor *editor, GBytes *image_file)
{
    g_autofree char *hash = sha256_hex(image_file);
    return db_json_rows(editor->d,
                        "SELECT " SAMPLE_JSON
                        " FROM dataset_samples WHERE dataset_id = ?2 AND number IN"
                        " (SELECT number FROM (" SAMPLES_WITH_FILE(
                            "collection_id = ?3") "))"
                                                  " AND record ->> 'image' = ?1",
                        WITH(TEXT(hash), INTEGER(editor->id), INTEGER(editor->collection)));
}

/* Returns the record to store. Its null `name` and `split` are taken from `defaults`. */
static json_t *complete_record(const dataset_editor *editor, struct new_sample input,
                               const json_t *defaults, gint64 added_by)
{
    json_t *record = json_deep_copy(input.record);
    for (const char *const *key = (const char *[]){"name", "split", NULL}; *key; key++)
        if (!json_get_string(record, *key))
            json_object_set(record, *key, json_object_get(defaults, *key));
    set_file_field(editor, record, "image", input.image, added_by);
    set_file_field(editor, record, "mask", input.mask, added_by);
    return record;
}

static bool put_sample(dataset_editor *editor, struct new_sample input, GError **error)
{
    json_auto_t *existing = find_samples_with_image(editor, input.image);
    for (size_t i = 0; i < json_array_size(existing); i++) {
        const json_t *previous = json_array_get(existing, i);
        json_auto_t *record = input.record ? complete_record(editor, input, previous, 0) : NULL;
        replace_sample(editor, previous, record);
        if (record && !input.amend(editor->report, record, error))
            return false;
    }
    if (json_array_size(existing) || !input.record)
        return true;
    gint64 number = ++editor->size;
    json_auto_t *defaults = json_pack("{s:s, s:s}", "name", "added", "split", "train");
    json_auto_t *record = complete_record(editor, input, defaults, number);
    collection_put_sample(editor->d, editor->collection, number, record);
    db_run(editor->d, "UPDATE datasets SET size = ? WHERE id = ?",
           WITH(INTEGER(number), INTEGER(editor->id)));
    return input.amend(editor->report, record, error);
}

json_t *dataset_append(db *d, const char *name, const json_t *initial_report,
                       const struct new_sample *samples, gsize count, GError **error)
{
    g_auto(dataset_editor) editor = begin_version(d, name, initial_report);
    for (gsize i = 0; db_ok(d) && i < count; i++)
        if (!put_sample(&editor, samples[i], error))
            return NULL;
    json_t *dataset = finish_version(&editor);
    return db_ok(d) ? dataset : db_commit_json(d, dataset, error);
}

json_t *store_add_sample(struct store *store, const char *name, struct new_sample new_sample,
                         GError **error)
{
    g_autoptr(db) d = db_write(store);
    json_t *dataset = dataset_append(d, name, NULL, &new_sample, 1, error);
    return dataset ? db_commit_json(d, dataset, error) : NULL;
}

/* Changing an older version would silently discard what the newer ones changed. */
static dataset_editor begin_version_after(db *d, const char *ref)
{
    g_autofree char *name = g_strndup(ref, strcspn(ref, ":"));
    gint64 id = find_dataset(d, ref);
    db_require(d, id == find_dataset(d, name), ERROR_CONFLICT,
               "'%s' is not the newest version of '%s', which alone can be changed", ref, name);
    return begin_version(d, name, NULL);
}

json_t *store_update_sample(struct store *store, const char *ref, gint64 number, json_t *changes,
                            GBytes *mask, GError **error)
{
    g_autoptr(db) d = db_write(store);
    g_auto(dataset_editor) editor = begin_version_after(d, ref);
    json_auto_t *previous = find_sample(d, editor.id, ref, number);
    if (db_ok(d)) {
        json_auto_t *record = sample_record_apply_changes(previous, changes);
        if (mask)
            set_file_field(&editor, record, "mask", mask, 0);
        replace_sample(&editor, previous, record);
        if (!dataset_stats_add(editor.report, record, error))
            return NULL;
    }
    return db_commit_json(d, finish_version(&editor), error);
}

json_t *store_remove_sample(struct store *store, const char *ref, gint64 number, GError **error)
{
    g_autoptr(db) d = db_write(store);
    g_auto(dataset_editor) editor = begin_version_after(d, ref);
    json_auto_t *previous = find_sample(d, editor.id, ref, number);
    if (db_ok(d))
        replace_sample(&editor, previous, NULL);
    return db_commit_json(d, finish_version(&editor), error);
}
