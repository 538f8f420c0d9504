/* The model and the options of the commands that predict without a server. Main thread only. */
#pragma once

#include "commands/batch.h"
#include "commands/media_files.h"
#include "inference/predict.h"

/* --weights, or --model, or else `starter`. *version is its name in results. */
model *open_offline_model(const char *starter, char **version, GError **error);

/* Everything that `detect`, `classify` and `survey` take from their command line. */
typedef struct offline_job {
    struct predict_request request; /* without an image; the job owns its model and version */
    media_files files;
    double stride_seconds;
} offline_job;

/* Names the skipped files on standard error. It fails if no photo or video remains. */
offline_job *offline_job_new(enum model_task task, char *const *operands, GError **error);
void offline_job_free(offline_job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(offline_job, offline_job_free)

/* The job's request, for the image of `item`. */
struct predict_request offline_job_get_request(const offline_job *job,
                                               const struct batch_item *item);

/* Fails with the exit message unless `failure_count` is 0. */
bool check_failure_count(guint failure_count, GError **error);

void print_json_line(const json_t *value);
