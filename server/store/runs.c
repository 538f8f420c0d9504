/* A run is one worker's attempt at a job. */
#include "base/log.h"
#include "store/shared.h"

enum { MAX_CRASHES = 3 };

const char *const run_end_names[] = {"succeeded", "failed", "interrupted", "crashed"};

/* The run's job, if the run is still open. */
static gint64 get_open_run_job(db *d, gint64 run)
{
    g_autofree char *state = db_text(d, "SELECT state FROM runs WHERE id = ?", WITH(INTEGER(run)));
    db_require(d, state, ERROR_NOT_FOUND, "there is no run %" G_GINT64_FORMAT, run);
    db_require(d, g_strcmp0(state, "running") == 0, ERROR_CONFLICT, "the run has ended as %s",
               state);
    return db_integer(d, "SELECT job_id FROM runs WHERE id = ?", WITH(INTEGER(run)));
}

static gint64 find_oldest_queued_job(db *d, struct worker_info worker)
{
    return db_integer(
        d,
        "SELECT min(id) FROM jobs WHERE state = 'queued' AND (settings ->> 'kind' = 'import') = ?"
        " AND coalesce(settings ->> 'device' = ?, NOT ?)",
        WITH(INTEGER(worker.imports), TEXT(worker.has_gpu ? "cuda" : "cpu"),
             INTEGER(worker.is_dedicated)));
}

bool store_has_queued_job(struct store *store, struct worker_info worker)
{
    g_autoptr(db) d = db_read(store);
    return find_oldest_queued_job(d, worker);
}

bool store_has_open_run(struct store *store, const char *worker)
{
    g_autoptr(db) d = db_read(store);
    return db_integer(d, "SELECT 1 FROM runs WHERE state = 'running' AND worker = ?",
                      WITH(TEXT(worker)));
}

json_t *store_claim_job(struct store *store, struct worker_info worker, GError **error)
{
    g_autoptr(db) d = db_write(store);
    gint64 job = find_oldest_queued_job(d, worker);
    if (!job)
        return db_commit_json(d, json_null(), error);
    db_run(d, "UPDATE jobs SET state = 'running' WHERE id = ?", WITH(INTEGER(job)));

    /* What an earlier run logged after its last checkpoint is about to be done again. */
    db_run(d,
           "DELETE FROM metrics WHERE job_id = ?1"
           " AND step > coalesce((SELECT step FROM checkpoints WHERE job_id = ?1), 0)",
           WITH(INTEGER(job)));
    gint64 run = db_integer(d,
                            "INSERT INTO runs (job_id, worker, first_epoch) VALUES (?1, ?2,"
                            " coalesce((SELECT epoch FROM checkpoints WHERE job_id = ?1), 1))"
                            " RETURNING id",
                            WITH(INTEGER(job), TEXT(worker.name)));
    json_auto_t *claim = db_json(
        d,
        "SELECT json_object('id', ?1, 'job_id', id, 'settings', json(settings), 'has_checkpoint',"
        " json(iif(id IN (SELECT job_id FROM checkpoints), 'true', 'false'))) FROM jobs WHERE id = "
        "?2",
        WITH(INTEGER(run), INTEGER(job)));
    return commit_job_change(d, error) ? json_incref(claim) : NULL;
}

bool store_record_progress(struct store *store, gint64 run, const json_t *report, GError **error)
{
    g_autoptr(db) d = db_write(store);
    gint64 job = get_open_run_job(d, run);
    db_run(d, "UPDATE runs SET seen_at = strftime('%FT%TZ') WHERE id = ?", WITH(INTEGER(run)));
    db_run(d, "UPDATE jobs SET progress = coalesce(?, progress) WHERE id = ?",
           WITH(JSON(json_object_get(report, "progress")), INTEGER(job)));
    const char *names[] = {"steps", "epochs"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        db_run(d, "REPLACE INTO metrics SELECT ?, ?, value ->> 'step', value FROM json_each(?)",
               WITH(INTEGER(job), TEXT(names[i]), JSON(json_object_get(report, names[i]))));
    db_run(d, "REPLACE INTO metrics SELECT ?, 'errors', value ->> 'rank', value FROM json_each(?)",
           WITH(INTEGER(job), JSON(json_object_get(report, "errors"))));
    return commit_job_change(d, error);
}

bool store_put_checkpoint(struct store *store, gint64 run, gint64 epoch, gint64 step, GBytes *file,
                          GError **error)
{
    g_autoptr(db) d = db_write(store);
    gint64 job = get_open_run_job(d, run);
    db_require_disk_space(d, file);
    db_run(
        d, "REPLACE INTO checkpoints VALUES (?, ?, ?, zeroblob(?))",
        WITH(INTEGER(job), INTEGER(epoch), INTEGER(step), INTEGER((gint64)g_bytes_get_size(file))));
    db_write_content(d, "checkpoints", job, file);
    return db_commit(d, error);
}

GBytes *store_read_checkpoint(struct store *store, gint64 run, GError **error)
{
    g_autoptr(db) d = db_read(store);
    gint64 job = get_open_run_job(d, run);
    db_require(d, db_integer(d, "SELECT 1 FROM checkpoints WHERE job_id = ?", WITH(INTEGER(job))),
               ERROR_NOT_FOUND, "the job has no checkpoint");
    g_autoptr(GBytes) file = db_read_content(d, "checkpoints", job);
    return db_commit(d, error) ? g_steal_pointer(&file) : NULL;
}

static void end_run(db *d, gint64 run, enum run_end end_state, const json_t *result,
                    const char *reason)
{
    gint64 job = get_open_run_job(d, run);
    db_run(d, "UPDATE runs SET state = ?, error = ?, finished_at = strftime('%FT%TZ') WHERE id = ?",
           WITH(TEXT(run_end_names[end_state]), TEXT(reason), INTEGER(run)));
    gint64 crashes =
        db_integer(d, "UPDATE jobs SET crashes = crashes + ? WHERE id = ? RETURNING crashes",
                   WITH(INTEGER(end_state == RUN_CRASHED), INTEGER(job)));
    if (end_state == RUN_SUCCEEDED) {
        db_run(d,
               "UPDATE jobs SET state = 'succeeded', result = ?, finished_at = strftime('%FT%TZ'),"
               " progress = json_set(progress, '$.fraction', 1, '$.eta_seconds', 0) WHERE id = ?",
               WITH(JSON(result), INTEGER(job)));
        db_run(d, "DELETE FROM checkpoints WHERE job_id = ?", WITH(INTEGER(job)));
    } else if (end_state == RUN_FAILED || crashes >= MAX_CRASHES) {
        db_run(d,
               "UPDATE jobs SET state = 'failed', error = ?, finished_at = strftime('%FT%TZ')"
               " WHERE id = ?",
               WITH(TEXT(reason), INTEGER(job)));
    } else {
        db_run(d, "UPDATE jobs SET state = 'queued' WHERE id = ?", WITH(INTEGER(job)));
    }
}

/* The model that the job makes, or else the one that it evaluates. */
static char *get_job_model(db *d, gint64 job, bool is_output)
{
    char *name = db_text(d,
                         "SELECT settings ->> 'model' FROM jobs WHERE id = ? AND iif(?,"
                         " settings ->> 'architecture' NOTNULL, settings ->> 'kind' = 'evaluate')",
                         WITH(INTEGER(job), INTEGER(is_output)));
    db_require(d, name, ERROR_CONFLICT, "a job of this kind cannot end this way");
    return name;
}

static json_t *create_result(const char *model_ref, const json_t *metrics)
{
    return json_pack("{s:s?, s:o}", "model", model_ref, "metrics",
                     metrics ? json_deep_copy(metrics) : json_object());
}

bool store_publish_model(struct store *store, gint64 run, GBytes *file, const json_t *card,
                         GError **error)
{
    g_autofree char *hash = sha256_hex(file);
    g_autoptr(db) d = db_write(store);
    gint64 job = get_open_run_job(d, run);
    g_autofree char *name = get_job_model(d, job, true);
    g_autofree char *ref = model_insert(d, name, hash, file, card, job);
    json_auto_t *result = create_result(ref, json_object_get(card, "metrics"));
    json_object_set_new(result, "baseline", json_deep_copy(json_object_get(card, "baseline")));
    json_object_set_new(result, "adaptation", json_deep_copy(json_object_get(card, "adaptation")));
    json_object_set_new(result, "warnings", json_deep_copy(json_object_get(card, "warnings")));
    end_run(d, run, RUN_SUCCEEDED, result, NULL);
    return commit_job_change(d, error);
}

char *run_get_output_name(db *d, gint64 run)
{
    gint64 job = get_open_run_job(d, run);
    char *name =
        db_text(d,
                "SELECT settings ->> iif(settings ->> 'kind' = 'import', 'dataset', 'output')"
                " FROM jobs WHERE id = ?",
                WITH(INTEGER(job)));
    db_require(d, name, ERROR_CONFLICT, "this job makes no dataset");
    return name;
}

void run_finish_with_dataset(db *d, gint64 run, const json_t *dataset)
{
    json_auto_t *result = dataset ? json_pack("{s:o}", "dataset", json_version_ref(dataset)) : NULL;
    end_run(d, run, RUN_SUCCEEDED, result, NULL);
}

bool store_end_run(struct store *store, gint64 run, enum run_end end_state, const json_t *scores,
                   const char *reason, GError **error)
{
    g_autoptr(db) d = db_write(store);
    g_autofree char *ref =
        end_state == RUN_SUCCEEDED ? get_job_model(d, get_open_run_job(d, run), false) : NULL;
    json_auto_t *result = create_result(ref, json_object_get(scores, "metrics"));
    json_object_set_new(result, "baseline", json_deep_copy(json_object_get(scores, "baseline")));
    if (end_state == RUN_SUCCEEDED)
        db_run(d, "REPLACE INTO metrics SELECT ?1, 'error_summary', 1, ?2 WHERE ?2 NOTNULL",
               WITH(INTEGER(get_open_run_job(d, run)),
                    JSON(json_object_get(scores, "error_summary"))));
    end_run(d, run, end_state, result, reason);
    return commit_job_change(d, error);
}

void store_abandon_runs(struct store *store, const char *worker, int timeout_seconds,
                        enum run_end end_state, const char *reason)
{
    g_autoptr(db) d = db_write(store);
    json_auto_t *runs =
        db_json_rows(d,
                     "SELECT id FROM runs WHERE state = 'running' AND worker = coalesce(?1, worker)"
                     " AND (?2 = 0 OR (unixepoch() - unixepoch(seen_at) > ?2"
                     " AND (SELECT settings ->> 'kind' FROM jobs WHERE id = job_id) != 'import'))",
                     WITH(TEXT(worker), INTEGER(timeout_seconds)));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        gint64 run = json_integer_value(json_array_get(runs, i));
        log_info("run %" G_GINT64_FORMAT " is over: %s", run, reason);
        end_run(d, run, end_state, NULL, reason);
    }
    g_autoptr(GError) error = NULL;
    if (json_array_size(runs) && !commit_job_change(d, &error))
        log_error("%s", error->message);
}
