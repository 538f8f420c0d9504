#include "survey/survey.h"

#include "base/spool.h"

#include <math.h>
#include <unistd.h>

/* Without a ground position, frames that were taken this close together show the same fire. */
static const double SAME_VIEW_METERS = 100;
/* In a video, a fire that reappears within this time, or within two strides, is the same one. */
static const double MAX_GAP_SECONDS = 3;
static const double TRACK_SPACING_METERS = 2;

static void clear_finding(void *pointer)
{
    g_ptr_array_unref(((struct finding *)pointer)->paths);
}

static void clear_problem(void *pointer)
{
    g_free(((struct file_problem *)pointer)->reason);
}

static GArray *create_array(guint element_size, GDestroyNotify clear_element)
{
    GArray *array = g_array_new(FALSE, FALSE, element_size);
    g_array_set_clear_func(array, clear_element);
    return array;
}

survey *survey_new(const model_config *config, const char *model_name, double stride_seconds,
                   const char *directory, GError **error)
{
    int spool = spool_open(directory, error);
    if (spool < 0)
        return NULL;
    survey *s = g_new(survey, 1);
    *s = (survey){.config = config,
                  .model_name = model_name,
                  .stride_seconds = stride_seconds,
                  .findings = create_array(sizeof(struct finding), clear_finding),
                  .track = create_array(sizeof(struct geo_point), NULL),
                  .skipped = create_array(sizeof(struct file_problem), clear_problem),
                  .failed = create_array(sizeof(struct file_problem), clear_problem),
                  .crop_spool = spool};
    return s;
}

void survey_free(survey *s)
{
    g_array_unref(s->findings);
    g_array_unref(s->track);
    g_array_unref(s->skipped);
    g_array_unref(s->failed);
    close(s->crop_spool);
    g_free(s);
}

void survey_add_problem(GArray *problems, const char *path, const char *reason)
{
    g_array_append_vals(problems, &(struct file_problem){path, g_strdup(reason)}, 1);
}

static gint64 get_frame_index(const survey *s)
{
    return s->photo_count + s->video_frame_count;
}

static bool is_continuation(const survey *s, const struct finding *finding,
                            struct frame_source source)
{
    double gap_seconds = source.seconds - finding->last_source.seconds;
    return source.path == finding->last_source.path &&
           gap_seconds <= MAX(MAX_GAP_SECONDS, 2 * s->stride_seconds);
}

static double get_center_distance(struct box a, struct box b)
{
    return hypotf(a.x_min + a.x_max - b.x_min - b.x_max, a.y_min + a.y_max - b.y_min - b.y_max) / 2;
}

/*
 * How unlike `finding` an observation is, or INFINITY if it is another fire. Ground positions are
 * compared in meters. The rest are compared in pixels, after every match on the ground.
 */
static double compute_match_cost(const survey *s, const struct finding *finding,
                                 const struct survey_observation *observation,
                                 struct frame_source source)
{
    const double fallback_cost = 1e6;
    const struct location *known = &finding->location, *observed = &observation->location;
    if (known->kind == LOCATION_GROUND && observed->kind == LOCATION_GROUND) {
        double distance = get_distance_meters(known->point, observed->point);
        return distance <= known->radius_meters + observed->radius_meters ? distance : INFINITY;
    }
    if (finding->last_frame_index == get_frame_index(s))
        return INFINITY; /* the frame's other observations are other fires */

    bool is_match = is_continuation(s, finding, source);
    if (known->kind != LOCATION_NONE && observed->kind != LOCATION_NONE) {
        /* Only a video may extend a finding along the track; photos would chain a whole flight. */
        bool is_near_last =
            get_distance_meters(finding->last_point, observed->point) <= SAME_VIEW_METERS;
        bool is_near = get_distance_meters(known->point, observed->point) <= SAME_VIEW_METERS;
        is_match = is_near || (is_match && is_near_last);
    }
    return is_match ? fallback_cost + get_center_distance(finding->last_extent, observation->extent)
                    : INFINITY;
}

static struct finding *find_or_add_finding(survey *s, const struct survey_observation *observation,
                                           struct frame_source source)
{
    struct finding *match = NULL;
    double min_cost = INFINITY;
    for (guint i = 0; i < s->findings->len; i++) {
        struct finding *finding = &g_array_index(s->findings, struct finding, i);
        double cost = compute_match_cost(s, finding, observation, source);
        if (cost < min_cost) {
            min_cost = cost;
            match = finding;
        }
    }
    if (match)
        return match;
    struct finding created = {.paths = g_ptr_array_new(), .best.score = -1, .last_frame_index = -1};
    g_array_append_val(s->findings, created);
    return &g_array_index(s->findings, struct finding, s->findings->len - 1);
}

/* Among camera positions, that of the best view is probably the nearest to the fire. */
static bool is_better_location(const struct finding *finding,
                               const struct survey_observation *observation)
{
    const struct location *known = &finding->location, *observed = &observation->location;
    if (observed->kind != known->kind)
        return observed->kind > known->kind;
    if (observed->kind == LOCATION_GROUND)
        return observed->radius_meters < known->radius_meters;
    return observation->best.score > finding->best.score;
}

static bool add_observation(survey *s, const struct survey_observation *observation,
                            struct frame_source source, GError **error)
{
    struct finding *finding = find_or_add_finding(s, observation, source);
    if (is_better_location(finding, observation))
        finding->location = observation->location;
    for (int class = 0; class < s->config->class_count; class++)
        finding->has_class[class] |= observation->has_class[class];
    if (finding->last_frame_index != get_frame_index(s))
        finding->frame_count++;
    if (finding->last_source.path != source.path)
        g_ptr_array_add(finding->paths, (void *)source.path);
    finding->last_frame_index = get_frame_index(s);
    finding->last_source = source;
    finding->last_extent = observation->extent;
    if (observation->location.kind != LOCATION_NONE)
        finding->last_point = observation->location.point;
    if (observation->best.score <= finding->best.score)
        return true;

    finding->best = observation->best;
    finding->best_source = source;
    finding->crop_offset = s->crop_spool_size;
    finding->crop_size = g_bytes_get_size(observation->crop);
    s->crop_spool_size += finding->crop_size;
    return spool_write_bytes(s->crop_spool, observation->crop, error);
}

static void extend_track(GArray *track, struct geo_point point)
{
    if (!track->len || get_distance_meters(g_array_index(track, struct geo_point, track->len - 1),
                                           point) >= TRACK_SPACING_METERS)
        g_array_append_val(track, point);
}

bool survey_add_frame(survey *s, struct frame_source source, const survey_frame *frame,
                      GError **error)
{
    if (isnan(source.seconds))
        s->photo_count++;
    else
        s->video_frame_count++;
    if (pose_has_position(&frame->pose))
        extend_track(s->track, frame->pose.position);
    for (guint i = 0; i < frame->observations->len; i++)
        if (!add_observation(s, &g_array_index(frame->observations, struct survey_observation, i),
                             source, error))
            return false;
    return true;
}

static int compare_by_descending_score(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return (a->best.score < b->best.score) - (a->best.score > b->best.score);
}

void survey_sort_findings(survey *s)
{
    g_array_sort(s->findings, compare_by_descending_score);
}
