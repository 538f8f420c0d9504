/*
 * All of the server's state, in one SQLite file. Records are returned as the JSON that the API
 * shows, and the caller owns each result. A `ref` is `name:N`, or a bare name: a dataset's newest
 * version, or a model's promoted one. Any thread may call these functions, and each is one
 * transaction unless it says otherwise.
 */
#pragma once

#include "base/files.h"
#include "base/json.h"
#include "store/record_list.h"

struct store_config {
    struct data_directory directory;
    /* The limits of store_apply_retention(). */
    int keep_checkpoints_mb, keep_frames_mb, keep_records;
};

/* Creates and locks the directory, migrates the database, and recovers from an unclean stop. */
struct store *store_open(struct store_config config, GError **error);
/* No other thread may still be using the store. */
void store_close(struct store *store);

struct data_directory store_get_data_directory(const struct store *store);

#define DATABASE_NAME "firetower.db"

/* Copies a data directory's database to one file, whether or not a server has it open. */
bool store_backup(const char *directory, const char *path, GError **error);

/* For jobs, cameras, alerts and deliveries, how many there are in each state. A state with none may
 * be absent. */
json_t *store_count_states(struct store *store, GError **error);

/* Deletes the oldest of whatever is past a --keep limit. */
void store_apply_retention(struct store *store);

struct page {
    gint64 after; /* the cursor: the key of the previous page's last item, or 0 */
    int limit;
    bool is_newest_first;
};

GBytes *store_read_file(struct store *store, const char *hash, GError **error);

/* Datasets. An upload stays invisible until it is published, and leaves nothing if it is not. */

typedef struct upload upload;

upload *upload_begin(struct store *store, GError **error);
char *upload_add_file(upload *u, GBytes *content, GError **error);
bool upload_add_sample(upload *u, json_t *record, GError **error);
/* Under `name`; or, with a `run`, as the result that ends that run. */
json_t *upload_publish(upload *u, const char *name, gint64 run, const json_t *report,
                       GError **error);
void upload_free(upload *u);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(upload, upload_free)

json_t *store_get_dataset(struct store *store, const char *ref, GError **error);

struct dataset_filter {
    const char *name; /* NULL for any */
    bool is_latest_only;
};

record_list *store_list_datasets(struct store *store, struct dataset_filter filter,
                                 struct page page, GError **error);
/* `split` may be NULL, for all. */
record_list *store_list_samples(struct store *store, const char *ref, const char *split,
                                struct page page, GError **error);
json_t *store_get_sample(struct store *store, const char *ref, gint64 number, GError **error);

/*
 * An image that the dataset already has is relabeled, not added again. It then keeps its name and
 * its split where the record's are null. A new image's null split means train.
 */
struct new_sample {
    json_t
        *record; /* NULL removes the image; otherwise its `image` and `mask` are set from these: */
    GBytes *image, *mask;
    /* Adds the record to the version's report, or rejects it. */
    bool (*amend)(json_t *report, const json_t *record, GError **error);
};

/* These create the dataset's next version, which shares the other samples, and describe it. */
json_t *store_add_sample(struct store *store, const char *name, struct new_sample new_sample,
                         GError **error);
/*
 * `ref` must be the newest version. `changes` has the fields of the record to replace, and `mask`,
 * unless it is NULL, replaces its mask.
 */
json_t *store_update_sample(struct store *store, const char *ref, gint64 number, json_t *changes,
                            GBytes *mask, GError **error);
json_t *store_remove_sample(struct store *store, const char *ref, gint64 number, GError **error);

/* Here a bare name means every version. */
bool store_delete_dataset(struct store *store, const char *ref, GError **error);

/* Models */

typedef struct model_address {
    char *ref;  /* name:N */
    char *hash; /* of its file */
} model_address;

void model_address_clear(model_address *address);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_address, model_address_clear)

/* A NULL `ref` means the default model of `task`. */
bool store_find_model(struct store *store, const char *ref, const char *task,
                      model_address *address, GError **error);
json_t *store_get_model(struct store *store, const char *ref, GError **error);
record_list *store_list_models(struct store *store, struct page page, GError **error);
json_t *store_add_model(struct store *store, const char *name, GBytes *file, const json_t *card,
                        GError **error);
json_t *store_promote_model(struct store *store, const char *name, gint64 version, GError **error);
bool store_delete_model(struct store *store, const char *ref, GError **error);
json_t *store_get_defaults(struct store *store, GError **error);
bool store_set_default(struct store *store, const char *task, const char *ref, GError **error);

bool store_has_starter(struct store *store, const char *name, const char *fingerprint);
bool store_add_starter(struct store *store, const char *name, const char *fingerprint, GBytes *file,
                       const json_t *card, GError **error);

/* ImageNet weights, by hub name. */
GBytes *store_read_backbone(struct store *store, const char *name, GError **error);
bool store_put_backbone(struct store *store, const char *name, GBytes *file, GError **error);

/* Jobs */

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_SUCCEEDED, JOB_FAILED, JOB_CANCELLED };

typedef struct job_record {
    gint64 id;
    enum job_state state;
    json_t *description; /* the API's Job */
} job_record;

void job_record_free(job_record *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_record, job_record_free)
bool job_is_finished(const job_record *job);

/* Each point's key is its step. */
typedef struct {
    record_list *steps, *epochs;
} job_metrics;

void job_metrics_clear(job_metrics *metrics);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job_metrics, job_metrics_clear)

/* For each series, the step up to which its points are left out. */
struct metrics_after {
    gint64 steps, epochs;
};

/* A request that has an Idempotency-Key makes one job, however often it is sent. */
struct idempotency {
    const char *key; /* may be NULL */
    const char *request_hash;
};

/* The job that the key has made, or NULL. `error` is set only on failure. */
job_record *store_find_idempotent_job(struct store *store, struct idempotency idempotency,
                                      GError **error);
job_record *store_add_job(struct store *store, const json_t *recipe, struct idempotency idempotency,
                          GError **error);
job_record *store_get_job(struct store *store, gint64 id, GError **error);
record_list *store_list_jobs(struct store *store, const char *state, struct page page,
                             GError **error);
bool store_get_metrics(struct store *store, gint64 id, struct metrics_after after,
                       job_metrics *metrics, GError **error);
/* A page of a finished evaluation's wrong images, worst first. The caller owns *summary. */
record_list *store_list_job_errors(struct store *store, gint64 id, struct page page,
                                   json_t **summary, GError **error);
job_record *store_cancel_job(struct store *store, gint64 id, GError **error);
job_record *store_resume_job(struct store *store, gint64 id, GError **error);

struct worker_info {
    const char *name;
    bool imports; /* the server itself does, and nothing else */
    bool has_gpu;
    bool is_dedicated; /* to the jobs that name its device */
};

bool store_has_queued_job(struct store *store, struct worker_info worker);

/*
 * Waits until any job changes after *seen_version, which starts as 0 and is brought up to date.
 * False at the monotonic `deadline`, or once store_end_waits() was called.
 */
bool store_wait_for_jobs(struct store *store, guint64 *seen_version, gint64 deadline);
void store_end_waits(struct store *store);

/* Runs. Each call on one that has ended is a ERROR_CONFLICT, so a stale worker changes nothing. */

enum run_end {
    RUN_SUCCEEDED,
    RUN_FAILED,
    RUN_INTERRUPTED, /* the job goes back to the queue */
    RUN_CRASHED,     /* the same, a few times at most */
};

extern const char *const run_end_names[];

/* {"id", "job_id", "settings", "has_checkpoint"} for the oldest queued job, or JSON null. */
json_t *store_claim_job(struct store *store, struct worker_info worker, GError **error);
/* `report` has `progress`, `steps` and `epochs`. It also shows that the worker is alive. */
bool store_record_progress(struct store *store, gint64 run, const json_t *report, GError **error);
bool store_put_checkpoint(struct store *store, gint64 run, gint64 epoch, gint64 step, GBytes *file,
                          GError **error);
GBytes *store_read_checkpoint(struct store *store, gint64 run, GError **error);
/* Publishes the job's model and ends the run, as one change. */
bool store_publish_model(struct store *store, gint64 run, GBytes *file, const json_t *card,
                         GError **error);
/* `scores` has an evaluation's `metrics`, and perhaps its `baseline`. */
bool store_end_run(struct store *store, gint64 run, enum run_end end_state, const json_t *scores,
                   const char *reason, GError **error);
bool store_has_open_run(struct store *store, const char *worker);
/* Ends the open runs of `worker`, or of any if NULL, that have not reported for this long. */
void store_abandon_runs(struct store *store, const char *worker, int timeout_seconds,
                        enum run_end end_state, const char *reason);
