/* `firetower survey`. */
#include "survey/survey.h"
#include "base/files.h"
#include "base/settings.h"
#include "commands/commands.h"
#include "commands/offline.h"

#include <errno.h>
#include <stdio.h>

struct survey_run {
    const offline_job *job;
    survey *survey;
    GArray *timed_poses; /* of the current video; NULL if it has no subtitles */
    GError *spool_error;
};

static bool load_subtitles(void *context, const char *video_path, GError **error)
{
    struct survey_run *run = context;
    g_clear_pointer(&run->timed_poses, g_array_unref);
    g_autofree char *path = media_find_subtitles(video_path);
    if (!path)
        return true;
    g_autoptr(GBytes) file = read_file(path, error);
    if (!file)
        return false;
    run->timed_poses = pose_parse_subtitles(file);
    if (!run->timed_poses->len) {
        const char *reason = "its .SRT file has no GPS position";
        fprintf(stderr, "skipped the subtitles of %s: %s\n", video_path, reason);
        survey_add_problem(run->survey->skipped, video_path, reason);
    }
    return true;
}

static struct camera_pose get_pose(const struct survey_run *run, const struct batch_item *item)
{
    if (item->file)
        return pose_read_from_photo(item->file);
    return run->timed_poses ? pose_find_at_time(run->timed_poses, item->seconds)
                            : pose_get_unknown();
}

static void *examine_item(void *context, const struct batch_item *item, GError **error)
{
    const struct survey_run *run = context;
    struct predict_request request = offline_job_get_request(run->job, item);
    return survey_examine_frame(&request, get_pose(run, item), error);
}

static void record_item(void *context, const struct batch_item *item)
{
    struct survey_run *run = context;
    g_autoptr(survey_frame) frame = item->result;
    if (!frame) {
        fprintf(stderr, "failed %s: %s\n", item->path, item->error->message);
        survey_add_problem(run->survey->failed, item->path, item->error->message);
    } else if (!run->spool_error) {
        survey_add_frame(run->survey, (struct frame_source){item->path, item->seconds}, frame,
                         &run->spool_error);
    }
}

/* Replaces the file atomically. */
static bool write_output(const char *name, GBytes *content, GError **error)
{
    g_autofree char *path = g_build_filename(settings.output, name, NULL);
    return g_file_set_contents(path, g_bytes_get_data(content, NULL),
                               (gssize)g_bytes_get_size(content), error);
}

static bool write_outputs(survey *s, GError **error)
{
    survey_sort_findings(s);
    g_autoptr(GBytes) geojson = survey_format_geojson(s);
    g_autoptr(GBytes) report = survey_format_report(s, error);
    if (!report || !write_output("detections.geojson", geojson, error) ||
        !write_output("report.html", report, error))
        return false;
    printf("findings: %u; photos: %" G_GINT64_FORMAT "; video frames: %" G_GINT64_FORMAT
           "; report: %s/report.html\n",
           s->findings->len, s->photo_count, s->video_frame_count, settings.output);
    return true;
}

static survey *create_survey(const offline_job *job, GError **error)
{
    if (g_mkdir_with_parents(settings.output, 0777) != 0)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "cannot create the directory %s: %s",
                         settings.output, g_strerror(errno));
    survey *s = survey_new(job->request.model->config, job->request.version, job->stride_seconds,
                           settings.output, error);
    for (guint i = 0; s && i < job->files.skipped->len; i++) {
        const char *path = job->files.skipped->pdata[i];
        survey_add_problem(s->skipped, path, media_get_skip_reason(path));
    }
    return s;
}

bool command_survey(char **paths, GError **error)
{
    if (!settings.output)
        return fail(error, ERROR_INVALID_ARGUMENT, "survey needs --output DIR");
    g_autoptr(offline_job) job = offline_job_new(TASK_DETECT, paths, error);
    if (job && !job->request.model->config->has_boxes)
        return fail(error, ERROR_INVALID_ARGUMENT, "%s was not trained to detect boxes",
                    job->request.version);
    g_autoptr(survey) s = job ? create_survey(job, error) : NULL;
    if (!s)
        return false;
    struct survey_run run = {.job = job, .survey = s};
    guint failure_count = run_batch((struct batch_job){.paths = job->files.paths,
                                                       .stride_seconds = job->stride_seconds,
                                                       .begin_video = load_subtitles,
                                                       .process = examine_item,
                                                       .consume = record_item,
                                                       .context = &run,
                                                       .logs_progress = true});
    g_clear_pointer(&run.timed_poses, g_array_unref);
    if (run.spool_error) {
        g_propagate_error(error, run.spool_error);
        return false;
    }
    return write_outputs(s, error) && check_failure_count(failure_count, error);
}
