/*
 * The results of one survey: observations merged into findings, the flight's track, and the files
 * that were not examined. One thread adds frames, in order. Crops are spooled to an unlinked file,
 * so memory grows by only a few hundred bytes for each finding.
 */
#pragma once

#include "survey/observation.h"

struct frame_source {
    const char *path; /* borrowed until the survey is freed; a video's frames share one pointer */
    double seconds;   /* in a video; NAN for a photo */
};

/* One fire, seen in one or more frames. */
struct finding {
    struct location location; /* the most precise of its observations' */
    bool has_class[MAX_CLASSES];
    int frame_count;
    GPtrArray *paths; /* of the files that show it */

    /* The observation with the highest score. */
    struct detection best;
    struct frame_source best_source;
    gsize crop_offset, crop_size; /* in the spool */

    /* The latest observation, which the next frame of a video may continue. */
    gint64 last_frame_index;
    struct frame_source last_source;
    struct geo_point last_point;
    struct box last_extent;
};

struct file_problem {
    const char *path; /* borrowed */
    char *reason;
};

typedef struct survey {
    const model_config *config;
    const char *model_name;
    double stride_seconds;
    gint64 photo_count, video_frame_count;
    GArray *findings;         /* of struct finding */
    GArray *track;            /* of struct geo_point: the camera's positions */
    GArray *skipped, *failed; /* of struct file_problem */
    int crop_spool;
    gsize crop_spool_size;
} survey;

/* Borrows `config` and `model_name`. The spool is created in `directory`. */
survey *survey_new(const model_config *config, const char *model_name, double stride_seconds,
                   const char *directory, GError **error);
void survey_free(survey *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(survey, survey_free)

bool survey_add_frame(survey *s, struct frame_source source, const survey_frame *frame,
                      GError **error);

/* `problems` is the survey's `skipped` or `failed`. */
void survey_add_problem(GArray *problems, const char *path, const char *reason);

/* Orders the findings by descending score. A finding's number is then its index plus one. */
void survey_sort_findings(survey *s);

/* The contents of detections.geojson and report.html. The caller owns them. */
GBytes *survey_format_geojson(const survey *s);
GBytes *survey_format_report(const survey *s, GError **error);
