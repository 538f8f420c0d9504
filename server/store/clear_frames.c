#include "store/clear_frames.h"

#include "base/secrets.h"
#include "base/times.h"
#include "store/camera_rows.h"

enum {
    /* A background is updated at most this often, so closer frames would add nothing. */
    MIN_FRAME_GAP_MS = 40 * MILLISECONDS,
    MAX_FRAME_GAP_MS = 15 * 60 * MILLISECONDS,
    MAX_RUN_FRAMES = 16,
    MIN_USABLE_RUN_FRAMES = 6,
    /* Once a camera's sample is full. It does not divide a day, so runs cover all hours. */
    RUN_INTERVAL_MS = 5 * 3600 * MILLISECONDS,
    MAX_RUNS = 16,
    MAX_BYTES = 64 * 1000 * 1000,
};

static bool exceeds_limits(db *d, gint64 camera_id, int max_runs, gint64 max_bytes)
{
    return db_integer(d,
                      "SELECT count(DISTINCT run_ms || view) > ? OR total(bytes) > ?"
                      " FROM clear_frames WHERE camera_id = ?",
                      WITH(INTEGER(max_runs), INTEGER(max_bytes), INTEGER(camera_id)));
}

/* The run that `frame` extends or starts; 0 if the sample does not need the frame. */
static gint64 select_run(db *d, gint64 camera_id, const struct frame_update *frame)
{
    const struct binding *key =
        WITH(INTEGER(camera_id), TEXT(frame->view_name), INTEGER(frame->time));
    gint64 previous_time = db_integer(
        d,
        "SELECT max(time_ms) FROM clear_frames WHERE camera_id = ? AND view = ? AND time_ms <= ?",
        key);
    if (frame->time - previous_time < MIN_FRAME_GAP_MS)
        return 0;
    gint64 open_run = db_integer(
        d,
        "SELECT run_ms FROM clear_frames WHERE camera_id = ?1 AND view = ?2 GROUP BY run_ms"
        " HAVING max(time_ms) = ?3 AND count(*) < ?4",
        WITH(INTEGER(camera_id), TEXT(frame->view_name), INTEGER(previous_time),
             INTEGER(MAX_RUN_FRAMES)));
    if (open_run && frame->time - previous_time <= MAX_FRAME_GAP_MS)
        return open_run;
    gint64 latest_run =
        db_integer(d, "SELECT max(run_ms) FROM clear_frames WHERE camera_id = ? AND run_ms <= ?",
                   WITH(INTEGER(camera_id), INTEGER(frame->time)));
    bool is_full = exceeds_limits(d, camera_id, MAX_RUNS - 1, (gint64)MAX_BYTES * 3 / 4);
    return !is_full || frame->time - latest_run >= RUN_INTERVAL_MS ? frame->time : 0;
}

/* Deletes a run that is too short to use, or else the one closest to the run before it. */
static gsize evict_run(db *d, gint64 camera_id, gint64 current_run)
{
    return files_release(
        d, db_json_rows(
               d,
               "DELETE FROM clear_frames WHERE camera_id = ?1 AND (view, run_ms) = (SELECT view,"
               " run_ms FROM (SELECT view, run_ms, count(*) AS frame_count,"
               "  run_ms - lag(run_ms, 1, 0) OVER (ORDER BY run_ms) AS gap"
               "  FROM clear_frames WHERE camera_id = ?1 GROUP BY view, run_ms)"
               " ORDER BY run_ms = ?2, frame_count >= ?3, min(gap, ?4), run_ms LIMIT 1)"
               " RETURNING json_quote(hash)",
               WITH(INTEGER(camera_id), INTEGER(current_run), INTEGER(MIN_USABLE_RUN_FRAMES),
                    INTEGER(RUN_INTERVAL_MS))));
}

void clear_frames_sample(db *d, gint64 camera_id, const struct frame_update *frame)
{
    gint64 run = select_run(d, camera_id, frame);
    /* A running adapt job reads the frames that it listed, so none may be evicted. */
    if (!run ||
        db_integer(d,
                   "SELECT 1 FROM jobs WHERE state = 'running' AND settings ->> 'kind' = 'adapt'",
                   NULL))
        return;
    g_autofree char *hash = sha256_hex(frame->file);
    file_put(d, hash, frame->file);
    db_run(d,
           "INSERT INTO clear_frames (camera_id, view, run_ms, time_ms, hash, bytes)"
           " VALUES (?, ?, ?, ?, ?, ?)",
           WITH(INTEGER(camera_id), TEXT(frame->view_name), INTEGER(run), INTEGER(frame->time),
                TEXT(hash), INTEGER((gint64)g_bytes_get_size(frame->file))));
    while (exceeds_limits(d, camera_id, MAX_RUNS, MAX_BYTES) && evict_run(d, camera_id, run))
        ;
}

void clear_frames_delete(db *d, gint64 camera_id)
{
    files_release(d, db_json_rows(d,
                                  "DELETE FROM clear_frames WHERE camera_id = ?"
                                  " RETURNING json_quote(hash)",
                                  WITH(INTEGER(camera_id))));
}

json_t *store_list_clear_frames(struct store *store, const char *camera_name, GError **error)
{
    g_autoptr(db) d = db_read(store);
    gint64 id = db_integer(d, "SELECT id FROM cameras WHERE name = ?", WITH(TEXT(camera_name)));
    db_require(d, id, ERROR_NOT_FOUND, "there is no camera '%s'", camera_name);
    json_t *runs = db_json_rows(
        d,
        "SELECT json_object('view', view, 'frames', json_group_array(json_object('time_ms',"
        " time_ms, 'image', hash) ORDER BY time_ms)) FROM clear_frames"
        " WHERE camera_id = ?1 AND NOT is_excluded AND (view, time_ms) NOT IN"
        "  (SELECT view, time_ms FROM frames_near_alerts WHERE camera_id = ?1)"
        " GROUP BY run_ms, view HAVING count(*) >= ?2 ORDER BY run_ms",
        WITH(INTEGER(id), INTEGER(MIN_USABLE_RUN_FRAMES)));
    return db_commit_json(d, json_pack("{s:o}", "runs", runs), error);
}
