#include "commands/offline.h"

#include "api/api.h"
#include "base/files.h"
#include "base/settings.h"
#include "inference/predict_json.h"
#include "inference/starters.h"
#include "models/architecture.h"

#include <stdio.h>

model *open_offline_model(const char *starter, char **version, GError **error)
{
    if (settings.model_file && settings.starter)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "give --model or --weights, not both");
    shim_set_thread_count(settings.threads);
    settings.plans = MANY_PLANS;
    if (settings.starter)
        starter = settings.starter;
    g_autoptr(GBytes) file = settings.model_file ? read_file(settings.model_file, error)
                                                 : starter_get_file(starter, error);
    *version = g_filename_display_name(settings.model_file ? settings.model_file : starter);
    return file ? model_open(file, engine_get_default_kind(), error) : NULL;
}

/* Each flag is one of the API's query parameters, and has the same range. */
static bool parse_options(struct predict_options *options, GError **error)
{
    const struct {
        const char *parameter, *flag, *text;
    } flags[] = {{"size", "--size", settings.size},
                 {"tile", "--tile", settings.tile},
                 {"min_score", "--min-score", settings.min_score},
                 {"iou", "--iou", settings.iou},
                 {"nms", "--nms", settings.nms}};
    json_auto_t *parameters = json_pack("{s:b}", "masks", settings.masks);
    for (gsize i = 0; i < G_N_ELEMENTS(flags); i++) {
        if (!flags[i].text)
            continue;
        json_t *value =
            api_parse_parameter(flags[i].parameter, flags[i].text, flags[i].flag, error);
        if (!value)
            return false;
        json_object_set_new(parameters, flags[i].parameter, value);
    }
    *options = predict_options_from_json(parameters);
    return true;
}

static bool parse_stride(double *seconds, GError **error)
{
    enum { MAX_STRIDE_SECONDS = 3600 };
    char *end;
    *seconds = g_ascii_strtod(settings.stride, &end);
    return (!*end && *seconds >= 0 && *seconds <= MAX_STRIDE_SECONDS) ||
           fail(error, ERROR_INVALID_ARGUMENT, "--stride must be from 0 to %d seconds, not '%s'",
                MAX_STRIDE_SECONDS, settings.stride);
}

offline_job *offline_job_new(enum model_task task, char *const *operands, GError **error)
{
    g_autoptr(offline_job) job = g_new0(offline_job, 1);
    if (!parse_options(&job->request.options, error) || !parse_stride(&job->stride_seconds, error))
        return NULL;
    job->files = media_files_find(operands);
    for (guint i = 0; i < job->files.skipped->len; i++) {
        const char *path = job->files.skipped->pdata[i];
        fprintf(stderr, "skipped %s: %s\n", path, media_get_skip_reason(path));
    }
    if (!job->files.paths->len)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "there are no images or videos in those directories");
    char *version = NULL;
    job->request.model = open_offline_model(model_task_get_starter(task), &version, error);
    job->request.version = version;
    if (!job->request.model || !predict_check_architecture(job->request, task, error))
        return NULL;
    return g_steal_pointer(&job);
}

void offline_job_free(offline_job *job)
{
    g_clear_pointer(&job->request.model, model_unref);
    g_free((char *)job->request.version);
    media_files_clear(&job->files);
    g_free(job);
}

struct predict_request offline_job_get_request(const offline_job *job,
                                               const struct batch_item *item)
{
    struct predict_request request = job->request;
    request.file = item->file;
    request.pixels = item->pixels;
    return request;
}

bool check_failure_count(guint failure_count, GError **error)
{
    return !failure_count ||
           fail(error, ERROR_INVALID_ARGUMENT, "%u of the files failed", failure_count);
}

void print_json_line(const json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT);
    putchar('\n');
}
