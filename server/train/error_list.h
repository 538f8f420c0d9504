/*
 * The images that an evaluation got wrong, worst first. Threads may add different items at the same
 * time; the rest is for one thread, afterwards.
 */
#pragma once

#include "models/detect.h"
#include "train/data/training_dataset.h"

typedef struct error_list error_list;

/* It borrows `dataset`, whose model config gives the classes and the threshold. */
error_list *error_list_new(const training_dataset *dataset);
void error_list_free(error_list *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(error_list, error_list_free)

/* Each records item `index` if the prediction is wrong. `ground_truth_mask` may be NULL. */
void error_list_add_classification(error_list *list, guint index, const float *probabilities);
void error_list_add_detection(error_list *list, guint index, const detection_result *result,
                              const mask *ground_truth_mask);

/* Sorts the wrong items, worst first, and returns their number. */
guint error_list_sort(error_list *list);

/* The entry at `position`, from 0. `dataset_refs` has one reference for each source dataset. */
json_t *error_list_entry_to_json(const error_list *list, guint position, char *const *dataset_refs);
