/* `firetower replay`: each directory of frames, named by their capture times, is a camera. */
#include "cameras/replay.h"

#include "api/api.h"
#include "base/files.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "base/times.h"
#include "commands/commands.h"
#include "commands/offline.h"
#include "dataset/formats/yolo_rows.h"

#include <stdio.h>

struct recorded_frame {
    char *path;
    gint64 time;
};

struct recording {
    char *directory;
    GArray *frames; /* of struct recorded_frame, by time */
    replay *replay; /* borrowed */
};

/* Recorders divide a camera's frames by day, and some by hour: 2027-08-14/ or 2027/08/14/15/. */
#define DATE_DIRECTORIES "(?:^|/)(?:19|20)\\d\\d[-_./]?[01]\\d[-_./]?[0-3]\\d(?:/[0-2]\\d)?/"

/* The offset in `path` of the date directories that directly contain the file; or -1. */
static int find_date_directories(const char *path)
{
    g_autoptr(GRegex) regex = g_regex_new(DATE_DIRECTORIES "[^/]*$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int offset = -1;
    if (g_regex_match(regex, path, 0, &match))
        g_match_info_fetch_pos(match, 0, &offset, NULL);
    return offset;
}

static char *get_camera_directory(const char *path)
{
    int offset = find_date_directories(path);
    if (offset < 0)
        return g_path_get_dirname(path);
    return offset ? g_strndup(path, (gsize)offset) : g_strdup(".");
}

/* Finds a date and a time of day in UTC, with any separators. */
static bool find_date_and_time(const char *text, gint64 *time)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "((?:19|20)\\d\\d)\\D?(\\d\\d)\\D?(\\d\\d)\\D*(\\d\\d)\\D?(\\d\\d)\\D?(\\d\\d)", text,
        G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 7)
        return false;
    g_autofree char *timestamp = g_strdup_printf("%s-%s-%sT%s:%s:%sZ", parts[1], parts[2], parts[3],
                                                 parts[4], parts[5], parts[6]);
    return time_parse(timestamp, time, NULL);
}

/* From the file's name, which may also have seconds since 1970; or from its date directories too.
 */
static bool parse_capture_time(const char *path, gint64 *time, GError **error)
{
    g_autofree char *name = g_filename_display_basename(path);
    if (find_date_and_time(name, time))
        return true;
    g_auto(GStrv) unix_parts = g_regex_split_simple("(?<!\\d)(\\d{10})(?!\\d)", name, 0, 0);
    if (g_strv_length(unix_parts) >= 2) {
        *time = g_ascii_strtoll(unix_parts[1], NULL, 10) * MILLISECONDS;
        return true;
    }
    int offset = find_date_directories(path);
    if (offset >= 0) {
        /* The name may repeat its directory's hour, as in 2027/08/14/15/15-04-05.jpg. */
        g_autoptr(GRegex) repeated_hour =
            g_regex_new("/(\\d\\d)/\\D*(?=\\1\\D?\\d\\d\\D?\\d\\d[^/]*$)", G_REGEX_RAW, 0, NULL);
        g_autofree char *shortened =
            g_regex_replace_literal(repeated_hour, path + offset, -1, 0, "/", 0, NULL);
        if (find_date_and_time(shortened, time) || find_date_and_time(path + offset, time))
            return true;
    }
    return fail(
        error, ERROR_INVALID_ARGUMENT,
        "%s is not named by its time, as 2027-08-14T15-04-05.jpg and 2027-08-14/15-04-05.jpg are",
        path);
}

/* Returns the boxes of the YOLO file beside the frame; none if there is no such file. */
static GArray *read_ground_truth(const char *frame_path, GError **error)
{
    int stem_length = (int)(strrchr(frame_path, '.') - frame_path);
    g_autofree char *path = g_strdup_printf("%.*s.txt", stem_length, frame_path);
    g_autofree char *text = NULL;
    int line = 0;
    g_autoptr(GArray) rows =
        yolo_parse_rows(g_file_get_contents(path, &text, NULL, NULL) ? text : "", &line, error);
    if (!rows) {
        g_prefix_error(error, "%s, line %d, is not a YOLO row: ", path, line);
        return NULL;
    }
    GArray *boxes = g_array_new(FALSE, FALSE, sizeof(struct box));
    for (guint i = 0; i < rows->len; i++)
        g_array_append_val(boxes, g_array_index(rows, struct yolo_row, i).box);
    return boxes;
}

/* A frame that cannot be decoded is skipped, as the server would reject it. */
static bool replay_recording(void *recordings, guint index, GError **error)
{
    const struct recording *recording = ((struct recording **)recordings)[index];
    for (guint i = 0; i < recording->frames->len; i++) {
        struct recorded_frame frame = g_array_index(recording->frames, struct recorded_frame, i);
        g_autoptr(GArray) ground_truth = read_ground_truth(frame.path, error);
        if (!ground_truth)
            return false;
        g_autoptr(GError) frame_error = NULL;
        g_autoptr(GBytes) file = read_file(frame.path, &frame_error);
        if (!file ||
            !replay_add_frame(recording->replay, file, frame.time, ground_truth, &frame_error))
            fprintf(stderr, "firetower: skipped %s: %s\n", frame.path, frame_error->message);
    }
    return true;
}

static void clear_recorded_frame(void *frame)
{
    g_free(((struct recorded_frame *)frame)->path);
}

static void free_recording(void *pointer)
{
    struct recording *recording = pointer;
    g_free(recording->directory);
    g_array_unref(recording->frames);
    g_free(recording);
}

static struct recording *find_or_add_recording(GPtrArray *recordings, const char *directory)
{
    for (guint i = recordings->len; i-- > 0;)
        if (g_str_equal(((struct recording *)recordings->pdata[i])->directory, directory))
            return recordings->pdata[i];
    struct recording *recording = g_new0(struct recording, 1);
    recording->directory = g_strdup(directory);
    recording->frames = g_array_new(FALSE, FALSE, sizeof(struct recorded_frame));
    g_array_set_clear_func(recording->frames, clear_recorded_frame);
    g_ptr_array_add(recordings, recording);
    return recording;
}

static int compare_frame_times(const void *left, const void *right)
{
    const struct recorded_frame *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static int compare_directories(const void *left, const void *right)
{
    const struct recording *a = left, *b = right;
    return strcmp(a->directory, b->directory);
}

/* Returns an array of struct recording, by directory name. */
static GPtrArray *find_recordings(char **directories, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (; *directories; directories++) {
        if (!g_file_test(*directories, G_FILE_TEST_IS_DIR))
            return fail_null(error, ERROR_INVALID_ARGUMENT, "%s is not a directory", *directories);
        add_image_paths(paths, *directories);
    }
    if (!paths->len)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "there are no images in those directories");

    g_autoptr(GPtrArray) recordings = g_ptr_array_new_with_free_func(free_recording);
    for (guint i = 0; i < paths->len; i++) {
        gint64 time = 0;
        if (!parse_capture_time(paths->pdata[i], &time, error))
            return NULL;
        g_autofree char *directory = get_camera_directory(paths->pdata[i]);
        struct recorded_frame frame = {g_strdup(paths->pdata[i]), time};
        g_array_append_val(find_or_add_recording(recordings, directory)->frames, frame);
    }
    for (guint i = 0; i < recordings->len; i++)
        g_array_sort(((struct recording *)recordings->pdata[i])->frames, compare_frame_times);
    g_ptr_array_sort_values(recordings, compare_directories);
    return g_steal_pointer(&recordings);
}

static camera_config *read_camera_config(GError **error)
{
    g_autoptr(GBytes) text =
        settings.camera_file ? read_file(settings.camera_file, error) : g_bytes_new_static("{}", 2);
    json_auto_t *json = text ? json_parse(text, "--camera", error) : NULL;
    if (!json || !api_validate("CameraSettings", json, "--camera", error))
        return NULL;
    g_autoptr(camera_config) config = camera_config_parse(json, error);
    if (config && config->model && !settings.model_file)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the camera names a model; give its file as --weights");
    return g_steal_pointer(&config);
}

static bool open_models(model_pair *models, GError **error)
{
    char *version = NULL;
    model *selected = open_offline_model("ffdet-tower", &version, error);
    return model_pair_init(models, (struct named_model){selected, version}, load_starter_detector,
                           NULL, error) &&
           predict_check_architecture(
               (struct predict_request){.model = selected, .version = version}, TASK_DETECT, error);
}

/* A camera's frames depend on each other, so the threads take a camera each. */
static bool replay_and_print(struct recording **recordings, guint count, GError **error)
{
    if (!(count == 1 ? replay_recording(recordings, 0, error)
                     : parallel_for(count, replay_recording, recordings, error)))
        return false;
    for (guint i = 0; i < count; i++) {
        json_auto_t *report = json_pack("{s:o}", "camera", json_text(recordings[i]->directory));
        json_object_update_new(report, replay_create_report(recordings[i]->replay));
        print_json_line(report);
    }
    fflush(stdout);
    return true;
}

bool command_replay(char **directories, GError **error)
{
    g_autoptr(camera_config) config = read_camera_config(error);
    g_autoptr(GPtrArray) recordings = config ? find_recordings(directories, error) : NULL;
    g_auto(model_pair) models = {0};
    if (!recordings || !open_models(&models, error))
        return false;

    /* Merged tiles depend on the threshold, so detecting below it would change the alerts. */
    double max_sensitivity = config->tile && !models.camera_model.model ? config->sensitivity : 1;
    g_autoptr(GPtrArray) replays = g_ptr_array_new_with_free_func((GDestroyNotify)replay_free);
    struct recording **all = (struct recording **)recordings->pdata;
    for (guint i = 0; i < recordings->len; i++) {
        all[i]->replay =
            replay_new(config, frame_detector_create(&models, config, max_sensitivity));
        g_ptr_array_add(replays, all[i]->replay);
    }
    guint batch_size = (guint)settings.threads;
    for (guint first = 0; first < recordings->len; first += batch_size)
        if (!replay_and_print(all + first, MIN(batch_size, recordings->len - first), error))
            return false;
    json_auto_t *summary = replay_create_summary(replays);
    print_json_line(summary);
    return true;
}
