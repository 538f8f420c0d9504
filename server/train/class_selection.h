/* For job_settings.c: the classes and heads of the model that a train job makes. Pure functions. */
#pragma once

#include "base/json.h"

/*
 * These set `classes` in `resolved`, and for a detector `tasks` and `mask_classes`. Unless the job
 * names its `classes`, they are those of `parent`, the starting model's card or NULL, and then the
 * datasets'. `retained_classes` gets the parent's classes that have no example in a train split.
 *
 * If no train split has negatives and `may_freeze_backbone`, a detector keeps its parent's
 * classification head unchanged, with every layer that it reads; `retained_tasks` then names it.
 */
bool select_classifier_classes(json_t *resolved, const json_t *all_stats, const json_t *parent,
                               GError **error);
bool select_detector_classes(json_t *resolved, const json_t *all_stats, const json_t *parent,
                             bool may_freeze_backbone, GError **error);
