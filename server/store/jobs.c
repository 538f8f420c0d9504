/* Jobs as users see them. runs.c has the workers' side. */
#include "store/shared.h"

#define JOB_JSON                                                                                   \
    "json_object('id', id, 'kind', settings ->> 'kind', 'state', state,"                           \
    " 'progress', json(progress), 'result', json(result), 'error', error,"                         \
    " 'created_at', created_at, 'finished_at', finished_at,"                                       \
    " 'runs', json((SELECT json_group_array(json_object('id', runs.id, 'worker', worker,"          \
    "  'state', runs.state, 'first_epoch', first_epoch, 'error', runs.error,"                      \
    "  'started_at', started_at, 'finished_at', runs.finished_at) ORDER BY runs.id)"               \
    "  FROM runs WHERE job_id = jobs.id)),"                                                        \
    " 'settings', json_remove(settings, '$.private_url'))"

static const char *const state_names[] = {
    [JOB_QUEUED] = "queued", [JOB_RUNNING] = "running",     [JOB_SUCCEEDED] = "succeeded",
    [JOB_FAILED] = "failed", [JOB_CANCELLED] = "cancelled",
};

bool commit_job_change(db *d, GError **error)
{
    if (!db_commit(d, error))
        return false;
    struct store *store = db_get_store(d);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->job_changes.mutex);
    store->job_changes.version++;
    g_cond_broadcast(&store->job_changes.changed);
    return true;
}

bool store_wait_for_jobs(struct store *store, guint64 *seen_version, gint64 deadline)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->job_changes.mutex);
    while (*seen_version == store->job_changes.version && !store->job_changes.is_shut_down &&
           g_cond_wait_until(&store->job_changes.changed, &store->job_changes.mutex, deadline))
        ;
    *seen_version = store->job_changes.version;
    return !store->job_changes.is_shut_down && g_get_monotonic_time() < deadline;
}

void store_end_waits(struct store *store)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->job_changes.mutex);
    store->job_changes.is_shut_down = true;
    g_cond_broadcast(&store->job_changes.changed);
}

void reject_if_used_by_job(db *d, const char *kind, const char *ref)
{
    gint64 job = db_integer(d,
                            "SELECT id FROM jobs JOIN job_inputs ON job_id = id"
                            " WHERE state IN ('queued', 'running') AND kind = ?1"
                            " AND ?2 IN (ref, substr(ref, 1, instr(ref, ':') - 1))",
                            WITH(TEXT(kind), TEXT(ref)));
    db_require(d, !job, ERROR_CONFLICT, "job %d needs the %s '%s'; wait for it or cancel it",
               (int)job, kind, ref);
}

static void require_inputs(db *d, gint64 id)
{
    g_autofree char *missing =
        db_text(d,
                "SELECT kind || ' ' || ref FROM job_inputs AS input WHERE job_id = ? AND NOT"
                " iif(kind = 'model', EXISTS (SELECT 1 FROM models WHERE ref = input.ref),"
                " EXISTS (SELECT 1 FROM datasets WHERE ref = input.ref))",
                WITH(INTEGER(id)));
    db_require(d, !missing, ERROR_CONFLICT, "the job's %s has been deleted", missing);
}

void job_record_free(job_record *job)
{
    if (job)
        json_decref(job->description);
    g_free(job);
}

bool job_is_finished(const job_record *job)
{
    return job->state != JOB_QUEUED && job->state != JOB_RUNNING;
}

/* Fails the transaction if there is no such job. */
static enum job_state read_state(db *d, gint64 id)
{
    g_autofree char *name = db_text(d, "SELECT state FROM jobs WHERE id = ?", WITH(INTEGER(id)));
    db_require(d, name, ERROR_NOT_FOUND, "there is no job %" G_GINT64_FORMAT, id);
    for (gsize i = 0; i < G_N_ELEMENTS(state_names); i++)
        if (g_strcmp0(name, state_names[i]) == 0)
            return (enum job_state)i;
    db_require(d, false, ERROR_INTERNAL, "the database holds a malformed job");
    return JOB_FAILED;
}

/* Reads the job, and then ends the transaction with `commit`. */
static job_record *commit_job(db *d, gint64 id, bool (*commit)(db *d, GError **error),
                              GError **error)
{
    g_autoptr(job_record) job = g_new0(job_record, 1);
    job->id = id;
    job->state = read_state(d, id);
    job->description = db_json(d, "SELECT " JOB_JSON " FROM jobs WHERE id = ?", WITH(INTEGER(id)));
    return commit(d, error) ? g_steal_pointer(&job) : NULL;
}

static gint64 find_idempotent_job(db *d, struct idempotency idempotency)
{
    g_autofree char *hash = db_text(d, "SELECT request_hash FROM idempotency WHERE key = ?",
                                    WITH(TEXT(idempotency.key)));
    db_require(d, !hash || g_str_equal(hash, idempotency.request_hash), ERROR_UNPROCESSABLE,
               "this Idempotency-Key was used for a different job; give each job its own");
    return db_integer(d, "SELECT job_id FROM idempotency WHERE key = ?",
                      WITH(TEXT(idempotency.key)));
}

job_record *store_find_idempotent_job(struct store *store, struct idempotency idempotency,
                                      GError **error)
{
    g_autoptr(db) d = db_read(store);
    gint64 id = find_idempotent_job(d, idempotency);
    if (id)
        return commit_job(d, id, db_commit, error);
    db_commit(d, error);
    return NULL;
}

job_record *store_add_job(struct store *store, const json_t *recipe, struct idempotency idempotency,
                          GError **error)
{
    g_autoptr(db) d = db_write(store);
    gint64 existing = find_idempotent_job(d, idempotency);
    if (existing)
        return commit_job(d, existing, db_commit, error);
    if (json_get_string(recipe, "architecture"))
        reject_architecture_mismatch(d, json_get_string(recipe, "model"),
                                     json_get_string(recipe, "architecture"));
    gint64 id =
        db_integer(d, "INSERT INTO jobs (settings) VALUES (?) RETURNING id", WITH(JSON(recipe)));
    db_run(d, "INSERT INTO idempotency SELECT ?1, ?2, ?3 WHERE ?1 NOTNULL",
           WITH(TEXT(idempotency.key), TEXT(idempotency.request_hash), INTEGER(id)));
    /* The recipe pinned each input as name:N; what the job makes has no version yet. */
    db_run(d,
           "INSERT OR IGNORE INTO job_inputs"
           " SELECT ?, iif(is_model, 'model', 'dataset'), value FROM"
           " (SELECT *, key IN ('model', 'from', 'stylizer', 'baseline', 'teacher') AS is_model"
           " FROM json_tree(?)) WHERE value GLOB '*:[0-9]*'"
           " AND (is_model OR path = '$.datasets' OR key IN ('dataset', 'domain', 'styles'))",
           WITH(INTEGER(id), JSON(recipe)));
    require_inputs(d, id);
    return commit_job(d, id, commit_job_change, error);
}

job_record *store_get_job(struct store *store, gint64 id, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return commit_job(d, id, db_commit, error);
}

record_list *store_list_jobs(struct store *store, const char *state, struct page page,
                             GError **error)
{
    g_autoptr(db) d = db_read(store);
    record_list *list = db_page(
        d, PAGED("SELECT " JOB_JSON ", id FROM jobs WHERE state = coalesce(?, state)", "id"),
        WITH(TEXT(state)), page);
    return db_commit_list(d, list, error);
}

void job_metrics_clear(job_metrics *metrics)
{
    record_list_free(metrics->steps);
    record_list_free(metrics->epochs);
}

static record_list *read_series(db *d, gint64 id, const char *name, gint64 after_step)
{
    return db_list(d,
                   "SELECT point, step FROM metrics WHERE job_id = ? AND series = ? AND step > ? "
                   "ORDER BY step",
                   WITH(INTEGER(id), TEXT(name), INTEGER(after_step)));
}

bool store_get_metrics(struct store *store, gint64 id, struct metrics_after after,
                       job_metrics *metrics, GError **error)
{
    g_autoptr(db) d = db_read(store);
    read_state(d, id);
    metrics->steps = read_series(d, id, "steps", after.steps);
    metrics->epochs = read_series(d, id, "epochs", after.epochs);
    return db_commit(d, error);
}

record_list *store_list_job_errors(struct store *store, gint64 id, struct page page,
                                   json_t **summary, GError **error)
{
    g_autoptr(db) d = db_read(store);
    read_state(d, id);
    *summary = db_json(d, "SELECT point FROM metrics WHERE job_id = ? AND series = 'error_summary'",
                       WITH(INTEGER(id)));
    db_require(d, *summary, ERROR_CONFLICT,
               "job %" G_GINT64_FORMAT
               " has no list of errors; an evaluate job has one once it has succeeded",
               id);
    record_list *list = db_page(
        d, PAGED("SELECT point, step FROM metrics WHERE job_id = ? AND series = 'errors'", "step"),
        WITH(INTEGER(id)), page);
    return db_commit_list(d, list, error);
}

job_record *store_cancel_job(struct store *store, gint64 id, GError **error)
{
    g_autoptr(db) d = db_write(store);
    enum job_state state = read_state(d, id);
    db_require(d, state != JOB_SUCCEEDED && state != JOB_FAILED, ERROR_CONFLICT,
               "the job has already %s", state_names[state]);
    db_run(d,
           "UPDATE jobs SET state = 'cancelled', finished_at = strftime('%FT%TZ')"
           " WHERE id = ? AND state != 'cancelled'",
           WITH(INTEGER(id)));
    db_run(d,
           "UPDATE runs SET state = 'cancelled', finished_at = strftime('%FT%TZ')"
           " WHERE job_id = ? AND state = 'running'",
           WITH(INTEGER(id)));
    return commit_job(d, id, commit_job_change, error);
}

job_record *store_resume_job(struct store *store, gint64 id, GError **error)
{
    g_autoptr(db) d = db_write(store);
    enum job_state state = read_state(d, id);
    gint64 resumed = db_run(d,
                            "UPDATE jobs SET state = 'queued', crashes = 0, error = NULL,"
                            " finished_at = NULL WHERE id = ? AND state IN ('cancelled', 'failed')",
                            WITH(INTEGER(id)));
    db_require(d, resumed, ERROR_CONFLICT,
               "only a cancelled or failed job can resume, not a %s one", state_names[state]);
    require_inputs(d, id);
    return commit_job(d, id, commit_job_change, error);
}
