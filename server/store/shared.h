/* Private to store/: the functions that its files share, each within the caller's transaction. */
#pragma once

#include "base/secrets.h"
#include "store/db.h"
#include "store/handle.h"
#include "store/store.h"

/* Returns the file's id. */
gint64 file_put(db *d, const char *hash, GBytes *content);
/* Deletes the file unless something still refers to it. */
void file_release(db *d, const char *hash);
/* The same for an array of hashes, which it takes over. Returns its length. */
gsize files_release(db *d, json_t *hashes);
gint64 allocate_version(db *d, const char *kind, const char *name);
/* `kind` is "dataset" or "model"; `ref` may be a bare name, for all of its versions. */
void reject_if_used_by_job(db *d, const char *kind, const char *ref);
void reject_architecture_mismatch(db *d, const char *name, const char *architecture);
/* Returns its `name:N`. `job_id` is 0 if no job made it. */
char *model_insert(db *d, const char *name, const char *hash, GBytes *file, const json_t *card,
                   gint64 job_id);
/* Frees a collection that no dataset refers to; or each such collection. */
void collection_purge(struct store *store, gint64 id);
void collections_sweep(struct store *store);
void collection_put_file(db *d, gint64 id, const char *hash, GBytes *content, gint64 added_by);
void collection_put_sample(db *d, gint64 id, gint64 number, const json_t *record);
/* After versions are deleted: drops the samples, edits and files that no remaining one uses. */
void collection_compact(db *d, gint64 id);

struct dataset_version {
    const char *name;
    gint64 number; /* from allocate_version() */
    gint64 collection;
    gint64 size;          /* the highest sample number */
    gint64 removed_count; /* of the samples up to that number */
    const json_t *report;
};

/*
 * Selects `collection_id` and `number` of the samples that mention the file hash ?1 in any version.
 * An index on the hashes would slow every import. Instead, a collection is scanned only if it has
 * the file, and from the sample that added it.
 */
#define SAMPLES_WITH_FILE(condition)                                                               \
    "WITH holders AS (SELECT collection_id, added_by FROM files"                                   \
    " JOIN collection_files ON file_id = files.id WHERE hash = ?1 AND " condition ")"              \
    " SELECT collection_id, number FROM holders CROSS JOIN samples USING (collection_id)"          \
    " WHERE number >= added_by AND instr(record, ?1)"                                              \
    " UNION SELECT collection_id, number FROM holders CROSS JOIN sample_edits USING "              \
    "(collection_id)"                                                                              \
    " WHERE number >= added_by AND instr(record, ?1)"

/* Returns the new version's description. */
json_t *dataset_insert(db *d, struct dataset_version version);
json_t *describe_dataset(db *d, gint64 id);
/* Returns the id of "name:version", or of a bare name's newest version. Fails if there is none. */
gint64 find_dataset(db *d, const char *ref);
/* The name of the dataset that a run's job makes; and ends that run with the dataset as its result.
 */
char *run_get_output_name(db *d, gint64 run);
void run_finish_with_dataset(db *d, gint64 run, const json_t *dataset);
/* Commits a change to jobs, and wakes those who wait for one. */
bool commit_job_change(db *d, GError **error);

/* Makes the next version of `name`. If there is none and `initial_report` is a report, it makes the
 * first.
 */
json_t *dataset_append(db *d, const char *name, const json_t *initial_report,
                       const struct new_sample *samples, gsize count, GError **error);
/* Whether `ref` names a model that finds boxes. */
void require_detector(db *d, const char *ref);
/* Records an event about `data`, which it takes over, and queues it for the webhooks. */
void event_add(db *d, const char *type, json_t *data);
/* Records an event without queueing it, and returns its id. */
gint64 event_insert(db *d, const char *type, const json_t *data);
/* Groups an alert that has changed, and brings its incident up to date, with an event. */
void incident_update_for_alert(db *d, gint64 alert_id);
json_t *alert_describe(db *d, gint64 id);
