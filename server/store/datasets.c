/* Dataset versions: finding, listing and deleting them. samples.c makes new ones by editing. */
#include "store/shared.h"

#define DATASET_JSON                                                                               \
    "json_patch(json_object('name', name, 'version', version, 'created_at', created_at,"           \
    " 'images', size - removed_count), report)"
#define DATASET_PAGE(condition)                                                                    \
    PAGED("SELECT " DATASET_JSON                                                                   \
          ", id FROM datasets WHERE name = coalesce(?, name) AND " condition,                      \
          "id")

gint64 find_dataset(db *d, const char *ref)
{
    gint64 id = db_integer(d,
                           "SELECT coalesce((SELECT id FROM datasets WHERE ref = ?1),"
                           " (SELECT id FROM datasets WHERE name = ?1 ORDER BY version DESC))",
                           WITH(TEXT(ref)));
    db_require(d, id, ERROR_NOT_FOUND, "there is no dataset '%s'; GET /v1/datasets lists them",
               ref);
    return id;
}

json_t *describe_dataset(db *d, gint64 id)
{
    return db_json(d, "SELECT " DATASET_JSON " FROM datasets WHERE id = ?", WITH(INTEGER(id)));
}

json_t *dataset_insert(db *d, struct dataset_version version)
{
    gint64 id = db_integer(
        d,
        "INSERT INTO datasets (name, version, collection_id, size, removed_count, report)"
        " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
        WITH(TEXT(version.name), INTEGER(version.number), INTEGER(version.collection),
             INTEGER(version.size), INTEGER(version.removed_count), JSON(version.report)));
    return describe_dataset(d, id);
}

json_t *store_get_dataset(struct store *store, const char *ref, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(d, describe_dataset(d, find_dataset(d, ref)), error);
}

record_list *store_list_datasets(struct store *store, struct dataset_filter filter,
                                 struct page page, GError **error)
{
    g_autoptr(db) d = db_read(store);
    struct page_query query =
        filter.is_latest_only ? DATASET_PAGE("id IN (SELECT max(id) FROM datasets GROUP BY name)")
                              : DATASET_PAGE("true");
    record_list *list = db_page(d, query, WITH(TEXT(filter.name)), page);
    return db_commit_list(d, list, error);
}

/* Returns the collections that are left without a dataset. */
static json_t *remove_versions(struct store *store, const char *ref, GError **error)
{
    g_autoptr(db) d = db_write(store);
    find_dataset(d, ref);
    reject_if_used_by_job(d, "dataset", ref);
    json_auto_t *affected = db_json_rows(
        d, "SELECT DISTINCT collection_id FROM datasets WHERE ?1 IN (name, ref)", WITH(TEXT(ref)));
    db_run(d, "DELETE FROM datasets WHERE ?1 IN (name, ref)", WITH(TEXT(ref)));
    json_t *orphans = json_array();
    for (size_t i = 0; i < json_array_size(affected); i++) {
        gint64 collection = json_integer_value(json_array_get(affected, i));
        if (db_integer(d, "SELECT 1 FROM datasets WHERE collection_id = ?",
                       WITH(INTEGER(collection))))
            collection_compact(d, collection);
        else
            json_array_append(orphans, json_array_get(affected, i));
    }
    return db_commit_json(d, orphans, error);
}

bool store_delete_dataset(struct store *store, const char *ref, GError **error)
{
    json_auto_t *orphans = remove_versions(store, ref, error);
    for (size_t i = 0; i < json_array_size(orphans); i++)
        collection_purge(store, json_integer_value(json_array_get(orphans, i)));
    return orphans != NULL;
}
