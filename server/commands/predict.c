/* `firetower detect` and `firetower classify`. */
#include "commands/commands.h"
#include "commands/offline.h"
#include "inference/predict_json.h"

#include <math.h>

static void *predict_item(void *context, const struct batch_item *item, GError **error)
{
    struct predict_request request = offline_job_get_request(context, item);
    return request.model->config->task == TASK_DETECT
               ? predict_detection_json(&request, error)
               : predict_classification_json(&request, error);
}

static void print_item(G_GNUC_UNUSED void *unused, const struct batch_item *item)
{
    json_auto_t *line = json_pack("{s:o}", "file", json_text(item->path));
    if (!isnan(item->seconds))
        json_object_set_new(line, "seconds", json_float((float)item->seconds));
    if (item->result)
        json_object_update_new(line, item->result);
    else
        json_object_set_new(line, "error", json_text(item->error->message));
    print_json_line(line);
}

static bool predict_files(enum model_task task, char **operands, GError **error)
{
    g_autoptr(offline_job) job = offline_job_new(task, operands, error);
    if (!job)
        return false;
    guint failure_count = run_batch((struct batch_job){.paths = job->files.paths,
                                                       .stride_seconds = job->stride_seconds,
                                                       .process = predict_item,
                                                       .consume = print_item,
                                                       .context = job});
    return check_failure_count(failure_count, error);
}

bool command_detect(char **paths, GError **error)
{
    return predict_files(TASK_DETECT, paths, error);
}

bool command_classify(char **paths, GError **error)
{
    return predict_files(TASK_CLASSIFY, paths, error);
}
