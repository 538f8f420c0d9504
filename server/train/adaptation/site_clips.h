/*
 * Clips cut from a site's real frames, on which the synthesizer draws plumes: where a model saw
 * smoke that was not there, and at random. Threads may add different runs at the same time; once
 * all are added, any thread may create clips.
 */
#pragma once

#include "train/data/synthesis/synthesizer.h"

/* One frame of a run, as the frame pipeline saw it. It owns its members. */
struct scanned_frame {
    gint64 time;
    image *pixels; /* at the model's input size */
    /* Before this frame's update; NULL if the frame was not compared with a background. */
    background *history;
    struct alignment alignment; /* of `pixels` against `history` */
    GArray *detections; /* of struct detection, best first, in `pixels`; NULL if the model did not
                           run */
};

typedef struct site_clips site_clips;

/* It keeps about `max_count` clips of `size` pixels, divided evenly among `run_count` runs. */
site_clips *site_clips_new(guint run_count, guint max_count, int size);
void site_clips_free(site_clips *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(site_clips, site_clips_free)

/* `scanned_frames` is an array of struct scanned_frame, oldest first, and is copied from. */
void site_clips_add_run(site_clips *self, guint run_index, const GArray *scanned_frames,
                        GRand *random);

/* Ends the adding. Returns the number of clips, and sets how many are around false positives. */
guint site_clips_finish(site_clips *self, guint *mined_count);

/*
 * A source that borrows `self`, which has at least one clip. `rendered_fraction` of its clips are
 * landscapes rendered with the site's textures, which have the distractors that the frames may
 * lack.
 */
struct clip_source site_clips_get_source(site_clips *self, float rendered_fraction);
