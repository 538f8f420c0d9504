#include "store/backgrounds.h"

#include "store/db.h"

bool store_put_background(struct store *store, const char *camera_name, const char *view_name,
                          GBytes *content, GError **error)
{
    g_autoptr(db) d = db_write_priority(store);
    db_require_disk_space(d, content);
    gint64 row = db_integer(
        d,
        "INSERT OR REPLACE INTO backgrounds (camera_id, view_name, content)"
        " SELECT id, ?2, zeroblob(?3) FROM cameras WHERE name = ?1 RETURNING rowid",
        WITH(TEXT(camera_name), TEXT(view_name), INTEGER((gint64)g_bytes_get_size(content))));
    if (row)
        db_write_content(d, "backgrounds", row, content);
    return db_commit(d, error);
}

GBytes *store_read_background(struct store *store, const char *camera_name, const char *view_name,
                              GError **error)
{
    g_autoptr(db) d = db_read(store);
    gint64 row = db_integer(d,
                            "SELECT backgrounds.rowid FROM backgrounds JOIN cameras"
                            " ON cameras.id = camera_id WHERE cameras.name = ? AND view_name = ?",
                            WITH(TEXT(camera_name), TEXT(view_name)));
    g_autoptr(GBytes) content = row ? db_read_content(d, "backgrounds", row) : NULL;
    return db_commit(d, error) ? g_steal_pointer(&content) : NULL;
}
