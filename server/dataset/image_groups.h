/*
 * Finds images that must not be on both sides of a split: copies, near-duplicates, and frames of
 * one event. Private to dataset/. thumbnail_new() may be called from any thread.
 */
#pragma once

#include "dataset/import_state.h"

/* Each level includes those before it. */
enum grouping_level { GROUP_IDENTICAL, GROUP_NEAR_DUPLICATES, GROUP_EVENTS };

/* A perceptual signature of an image. Free it with g_free(). */
struct thumbnail *thumbnail_new(const image *rgb_image);

enum { STRATUM_COUNT = MASK_UNKNOWN + 1 };

/* 0 for a negative or an image with only a mask, else 1 + its main class. */
int get_stratum(const sample *s);

/*
 * `samples` holds struct pending_sample, sorted by image hash. Returns for each the lowest index in
 * its group. The caller frees the result.
 */
guint *group_images(const GPtrArray *samples, enum grouping_level level);
