/* The training loop, for every architecture. It runs on the calling thread. */
#pragma once

#include "models/model.h"
#include "train/data/batch.h"
#include "train/train_log.h"

/* How the loop reports to its caller. */
struct trainer_callbacks {
    void (*set_progress)(struct job_progress progress);
    void (*log_step)(const struct step_record *record);
    void (*log_epoch)(const struct epoch_record *record);
    bool (*save_checkpoint)(GBytes *file, int epoch, gint64 step, GError **error);
    /* Fails once the run should stop. Called from any thread. */
    bool (*check_cancelled)(GError **error);
};

/* It borrows everything. */
struct train_job {
    const train_config *config;
    const model_config *model_config;
    graph *graph;
    training_dataset *labeled, *validation; /* the same, if nothing could be held out */
    synthesizer
        *synthesizer; /* or NULL. With a camera model's, `labeled` is only to calibrate on */
    training_dataset *domain; /* a classifier's second domain or a stylizer's styles; else NULL */
    model *parent;            /* the model that it fine-tunes, or NULL */
    const model *teacher;     /* or NULL. On a GPU, its network is loaded */
    weights *initial_weights; /* NULL if the run resumes from `checkpoint` */
    GBytes *checkpoint;
    gint64 started_at; /* g_get_monotonic_time() when this run began to load its data */
    int thread_count;
    struct trainer_callbacks callbacks;
};

/*
 * Returns the weights of the best epoch, and sets *card, for model_write(); the caller owns both.
 * If cancelled, it saves a checkpoint and fails.
 */
weights *train_model(struct train_job job, json_t **card, GError **error);
