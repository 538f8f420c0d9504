/* A camera's recent frames, its views, and its stored snapshot. */
#include "base/files.h"
#include "base/times.h"
#include "store/camera_rows.h"

enum { SNAPSHOT_MAX_AGE_MS = 3600 * MILLISECONDS };

static void refresh_snapshot(db *d, gint64 camera_id, const struct frame_update *frame)
{
    json_t *expired =
        db_json_rows(d,
                     "SELECT json_quote(snapshot) FROM cameras WHERE id = ? AND (snapshot ISNULL "
                     "OR abs(snapshot_ms - ?) > ?)",
                     WITH(INTEGER(camera_id), INTEGER(frame->time), INTEGER(SNAPSHOT_MAX_AGE_MS)));
    if (json_array_size(expired)) {
        g_autofree char *hash = sha256_hex(frame->file);
        file_put(d, hash, frame->file);
        db_run(d, "UPDATE cameras SET snapshot = ?, snapshot_ms = ? WHERE id = ?",
               WITH(TEXT(hash), INTEGER(frame->time), INTEGER(camera_id)));
    }
    files_release(d, expired);
}

static void save_view(db *d, gint64 camera_id, const struct frame_update *frame)
{
    db_run(d,
           "INSERT INTO views (camera_id, name, last_number, summary, record)"
           " VALUES (?1, ?2, ?3, ?4, ?5)"
           " ON CONFLICT DO UPDATE SET last_number = ?3, summary = ?4, record = ?5",
           WITH(INTEGER(camera_id), TEXT(frame->view_name), INTEGER(frame->number),
                JSON(frame->view_summary), JSON(frame->view)));
    db_run(d,
           "DELETE FROM views WHERE camera_id = ? AND name NOT IN (SELECT value FROM json_each(?))",
           WITH(INTEGER(camera_id), JSON(frame->retained_view_names)));
}

/* An alert matters more than its images, so a full disk loses only those. */
bool has_space_for_frame(db *d, GBytes *file)
{
    return check_disk_space(store_get_data_directory(db_get_store(d)), 4 * g_bytes_get_size(file),
                            NULL);
}

static void evict_frames(db *d, gint64 camera_id, const struct frame_update *frame)
{
    const struct binding *older = WITH(INTEGER(camera_id), INTEGER(frame->first_retained_file));
    json_t *hashes = db_json_rows(
        d,
        "SELECT json_quote(hash) FROM frames WHERE camera_id = ? AND number < ? AND hash NOTNULL",
        older);
    if (json_array_size(hashes))
        db_run(d,
               "UPDATE frames SET hash = NULL WHERE camera_id = ? AND number < ? AND hash NOTNULL",
               older);
    db_run(d, "DELETE FROM frames WHERE camera_id = ? AND number < ?",
           WITH(INTEGER(camera_id), INTEGER(frame->first_retained_record)));
    files_release(d, hashes);
}

void frame_insert(db *d, gint64 camera_id, const struct frame_update *frame)
{
    bool has_space = has_space_for_frame(d, frame->file);
    g_autofree char *hash = has_space && frame->keeps_file ? sha256_hex(frame->file) : NULL;
    if (hash)
        file_put(d, hash, frame->file);
    evict_frames(d, camera_id, frame);
    db_run(d,
           "INSERT INTO frames (camera_id, time_ms, number, record, hash) VALUES (?, ?, ?, ?, ?)",
           WITH(INTEGER(camera_id), INTEGER(frame->time), INTEGER(frame->number),
                JSON(frame->record), TEXT(hash)));
    db_run(d, "UPDATE cameras SET frames = ?, last_frame_time = ? ->> 'time' WHERE id = ?",
           WITH(INTEGER(frame->number), JSON(frame->record), INTEGER(camera_id)));
    save_view(d, camera_id, frame);
    if (has_space)
        refresh_snapshot(d, camera_id, frame);
    if (has_space && frame->view_summary) /* the view is stable */
        clear_frames_sample(d, camera_id, frame);
}
