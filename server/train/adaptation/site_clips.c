#include "train/adaptation/site_clips.h"

#include "train/adaptation/site_distractors.h"
#include "train/data/synthesis/skyline.h"
#include "vision/nms.h"

enum { MINED_PER_FRAME = 2, TEXTURE_LONG_SIDE = 640, MAX_TEXTURE_COUNT = 64 };

static const float MILLISECONDS_PER_MINUTE = 60000;

/* A clip in bytes, a quarter of the size of its canvases. */
struct stored_clip {
    const skyline *view;
    int x, y; /* of its corner in the frame */
    background *history;
    struct {
        image *pixels;
        gint64 time;
        struct alignment alignment;
    } frames[CLIP_FRAME_COUNT];
};

struct run_clips {
    GPtrArray *clips; /* of struct stored_clip */
    GPtrArray *views; /* of skyline */
    guint mined_count;
    image *texture;
};

struct site_clips {
    int size;
    guint run_count, clips_per_run;
    struct run_clips *runs;
    GPtrArray *all; /* borrows from `runs` */
    texture_library *textures;
    float rendered_fraction;
};

static void free_stored_clip(void *pointer)
{
    struct stored_clip *stored = pointer;
    background_free(stored->history);
    for (int i = 0; i < CLIP_FRAME_COUNT; i++)
        image_free(stored->frames[i].pixels);
    g_free(stored);
}

site_clips *site_clips_new(guint run_count, guint max_count, int size)
{
    site_clips *self = g_new(site_clips, 1);
    *self = (site_clips){.size = size,
                         .run_count = run_count,
                         .clips_per_run = MAX(2, max_count / run_count),
                         .runs = g_new0(struct run_clips, run_count),
                         .all = g_ptr_array_new(),
                         .textures = texture_library_new()};
    for (guint i = 0; i < run_count; i++) {
        self->runs[i].clips = g_ptr_array_new_with_free_func(free_stored_clip);
        self->runs[i].views = g_ptr_array_new_with_free_func(g_free);
    }
    return self;
}

void site_clips_free(site_clips *self)
{
    for (guint i = 0; i < self->run_count; i++) {
        g_ptr_array_unref(self->runs[i].clips);
        g_ptr_array_unref(self->runs[i].views);
        g_clear_pointer(&self->runs[i].texture, image_free);
    }
    g_free(self->runs);
    g_ptr_array_unref(self->all);
    texture_library_free(self->textures);
    g_free(self);
}

/* (x, y) and `size` are in the frame's pixels, and multiples of BACKGROUND_STRIDE. */
static background *crop_background(const background *source, int x, int y, int size)
{
    background *part = background_new(size, size);
    part->update_count = source->update_count;
    part->time = source->time;
    gsize width = (gsize)part->width;
    for (gsize row = 0; row < (gsize)part->height; row++) {
        gsize from = (y / BACKGROUND_STRIDE + row) * source->width + x / BACKGROUND_STRIDE;
        gsize to = row * width;
        memcpy(part->mean + 3 * to, source->mean + 3 * from, 3 * width * sizeof *part->mean);
        memcpy(part->variation + to, source->variation + from, width * sizeof *part->variation);
        memcpy(part->previous + to, source->previous + from, width * sizeof *part->previous);
    }
    return part;
}

/* Where a clip can be cut: its last frame, and a point that it must contain. */
struct candidate {
    guint frame_index;
    float x, y;
    float score; /* of the false positive there; 0 for a random point */
    const skyline *view;
};

/* A random origin that keeps `center` in the middle half of the clip, as far as the frame allows.
 */
static int choose_origin(float center, int frame_length, int size, GRand *random)
{
    int origin = (int)(center - (float)size * random_uniform(random, 0.25F, 0.75F));
    return CLAMP(origin, 0, frame_length - size) / BACKGROUND_STRIDE * BACKGROUND_STRIDE;
}

static struct stored_clip *cut_clip(const GArray *scanned_frames, struct candidate candidate,
                                    int size, GRand *random)
{
    const struct scanned_frame *frames = &g_array_index(
        scanned_frames, struct scanned_frame, candidate.frame_index + 1 - CLIP_FRAME_COUNT);
    struct stored_clip *stored = g_new(struct stored_clip, 1);
    stored->view = candidate.view;
    stored->x = choose_origin(candidate.x, frames->pixels->width, size, random);
    stored->y = choose_origin(candidate.y, frames->pixels->height, size, random);
    stored->history = crop_background(frames->history, stored->x, stored->y, size);
    struct region region = {(float)stored->x, (float)stored->y, (float)size, (float)size};
    for (int i = 0; i < CLIP_FRAME_COUNT; i++) {
        stored->frames[i].pixels = image_crop(frames[i].pixels, region);
        stored->frames[i].time = frames[i].time;
        stored->frames[i].alignment = frames[i].alignment;
    }
    return stored;
}

/* From the frames that fit the same background as the one at `first_index`. */
static skyline *estimate_view(const GArray *scanned_frames, guint first_index)
{
    const struct scanned_frame *frames = (const struct scanned_frame *)scanned_frames->data;
    g_autoptr(GPtrArray) images = g_ptr_array_new();
    for (guint i = first_index; i < scanned_frames->len && frames[i].history; i++)
        g_ptr_array_add(images, frames[i].pixels);
    return skyline_estimate((const image *const *)images->pdata, images->len);
}

/* Lists the false positives in `mined`, and the frames that a clip can end at in `usable`. */
static void list_candidates(struct run_clips *run, const GArray *scanned_frames, int size,
                            GArray *mined, GArray *usable)
{
    int compared_count = 0; /* consecutive frames, up to this one, that fit one background */
    for (guint i = 0; i < scanned_frames->len; i++) {
        const struct scanned_frame *frame = &g_array_index(scanned_frames, struct scanned_frame, i);
        compared_count = frame->history ? compared_count + 1 : 0;
        if (compared_count == 1)
            g_ptr_array_add(run->views, estimate_view(scanned_frames, i));
        if (compared_count < CLIP_FRAME_COUNT || !frame->detections ||
            MIN(frame->pixels->width, frame->pixels->height) < size)
            continue;
        struct candidate candidate = {.frame_index = i,
                                      .view = run->views->pdata[run->views->len - 1]};
        g_array_append_val(usable, candidate);
        for (guint d = 0; d < MIN(frame->detections->len, MINED_PER_FRAME); d++) {
            struct detection detection = g_array_index(frame->detections, struct detection, d);
            candidate.x = (detection.box.x_min + detection.box.x_max) / 2;
            candidate.y = (detection.box.y_min + detection.box.y_max) / 2;
            candidate.score = detection.score;
            g_array_append_val(mined, candidate);
        }
    }
}

static int compare_scores_descending(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

void site_clips_add_run(site_clips *self, guint run_index, const GArray *scanned_frames,
                        GRand *random)
{
    enum { MAX_RANDOM_CLIPS_PER_FRAME = 8 };
    struct run_clips *run = &self->runs[run_index];
    g_autoptr(GArray) mined = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_autoptr(GArray) usable = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    list_candidates(run, scanned_frames, self->size, mined, usable);
    if (!usable->len)
        return;

    g_array_sort(mined, compare_scores_descending);
    run->mined_count = MIN(mined->len, self->clips_per_run / 2);
    for (guint i = 0; i < run->mined_count; i++)
        g_ptr_array_add(run->clips,
                        cut_clip(scanned_frames, g_array_index(mined, struct candidate, i),
                                 self->size, random));

    guint random_count = MIN(self->clips_per_run / 2, MAX_RANDOM_CLIPS_PER_FRAME * usable->len);
    for (guint i = 0; i < random_count; i++) {
        struct candidate candidate = g_array_index(usable, struct candidate, i % usable->len);
        const image *pixels =
            g_array_index(scanned_frames, struct scanned_frame, candidate.frame_index).pixels;
        int column = random_index(random, pixels->width);
        candidate.x = (float)column;
        /* Distant smoke is near the skyline. */
        candidate.y = random_chance(random, 0.5F)
                          ? (float)candidate.view->columns[column].ground_row
                          : random_uniform(random, 0, (float)pixels->height);
        g_ptr_array_add(run->clips, cut_clip(scanned_frames, candidate, self->size, random));
    }

    const image *first = g_array_index(scanned_frames, struct scanned_frame, 0).pixels;
    int long_side = MAX(first->width, first->height);
    if (run_index < MAX_TEXTURE_COUNT)
        run->texture = image_resize(first, MAX(1, first->width * TEXTURE_LONG_SIDE / long_side),
                                    MAX(1, first->height * TEXTURE_LONG_SIDE / long_side));
}

guint site_clips_finish(site_clips *self, guint *mined_count)
{
    *mined_count = 0;
    for (guint i = 0; i < self->run_count; i++) {
        g_ptr_array_extend(self->all, self->runs[i].clips, NULL, NULL);
        *mined_count += self->runs[i].mined_count;
        if (self->runs[i].texture)
            texture_library_add_clear(self->textures, self->runs[i].texture);
    }
    return self->all->len;
}

static clip *create_clip(void *context, int size, GRand *random)
{
    const site_clips *self = context;
    if (self->textures->land->len && random_chance(random, self->rendered_fraction))
        return clip_render(self->textures, size, random);

    const struct stored_clip *stored = self->all->pdata[random_index(random, (int)self->all->len)];
    clip *result = clip_new(self->textures, size, background_copy(stored->history));
    skyline_write_geometry(stored->view, stored->x, stored->y, &result->geometry);
    /* Compression gives a plume the artifacts that the frame around it already has. */
    result->sensor = (struct sensor){.gain = {{1, 1, 1}}, .saturation = 1, .jpeg_quality = 92};
    gint64 last_time = stored->frames[CLIP_FRAME_COUNT - 1].time;
    for (int i = 0; i < CLIP_FRAME_COUNT; i++)
        result->frames[i] = (struct clip_frame){
            .scene = canvas_from_image(stored->frames[i].pixels),
            .minutes = (float)(stored->frames[i].time - last_time) / MILLISECONDS_PER_MINUTE,
            .time = stored->frames[i].time,
            .alignment = stored->frames[i].alignment};
    site_distractors_add(result, random);
    return result;
}

struct clip_source site_clips_get_source(site_clips *self, float rendered_fraction)
{
    self->rendered_fraction = rendered_fraction;
    return (struct clip_source){create_clip, self};
}
