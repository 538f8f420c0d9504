/* The state from which a run resumes exactly, as one safetensors file. Training thread only. */
#pragma once

#include "train/optimizer.h"
#include "train/train_log.h"

struct training_state {
    gint64 step;                    /* steps done */
    double seconds;                 /* spent so far, in all runs */
    double validation_seconds;      /* that the last validation took */
    struct value_means epoch_means; /* of the values logged since the last validation */
    json_t *best_card;              /* of the best epoch so far, or NULL */
    weights *best_weights;
};

void training_state_clear(struct training_state *state);

GBytes *checkpoint_write(const struct training_state *state, const optimizer *o, GError **error);

/* Returns the tensors, for network_new() and optimizer_new(). */
weights *checkpoint_read(GBytes *file, struct training_state *state, GError **error);
