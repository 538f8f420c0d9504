#include "base/settings.h"

#include "base/cgroup.h"
#include "base/url_settings.h"

#include <math.h>

struct settings settings = {
    .listen = "127.0.0.1:8080",
    .data = "data",
    .engine = "compiled",
    .precision = "auto",
    .device = "auto",
    .log_format = "auto",
    .stride = "1",
    .workers = 1,
    .queue = 64,
    .plans = 2,
    .max_image_mb = 64,
    .max_megapixels = 100,
    .max_json_mb = 1,
    .max_model_mb = 900,
    .max_archive_gb = 50,
    .max_archive_entries = 2000000,
    .max_connections = 4000,
    .worker_timeout = 60,
    .reserve_mb = 100,
    .keep_checkpoints_mb = 2000,
    .keep_frames_mb = 2000,
    .keep_records = 1000000,
    .cache_mb = 2000,
    .model_cache_mb = 1000,
};

enum {
    SERVE = COMMAND_SERVE,
    WORKER = COMMAND_WORKER,
    DETECTING = COMMAND_DETECT | COMMAND_SURVEY,
    PREDICTING = DETECTING | COMMAND_CLASSIFY,
    OFFLINE = PREDICTING | COMMAND_REPLAY,
    COMPUTING = SERVE | WORKER | OFFLINE,
};

#define TEXT(field, placeholder) G_OPTION_ARG_FILENAME, &settings.field, placeholder, 0
#define NUMBER(field, minimum) G_OPTION_ARG_INT, &settings.field, "N", minimum

/* A placeholder with bars in it lists the only values, unless one of them has an N. */
static const struct flag {
    const char *name;
    int commands;
    GOptionArg type;
    void *value;
    const char *placeholder;
    int minimum;
    const char *help;
} flags[] = {
    {"listen", SERVE | COMMAND_HEALTH, TEXT(listen, "ADDRESS:PORT"), "Where to listen"},
    {"data", SERVE | COMMAND_BACKUP, TEXT(data, "DIR"), "The directory for all state"},
    {"token", SERVE | WORKER, TEXT(token, "TOKEN"), "The bearer token that may do anything"},
    {"predict-token", SERVE, TEXT(predict_token, "TOKEN"),
     "A bearer token that may only predict and push frames"},
    {"operator-token", SERVE, TEXT(operator_token, "TOKEN"),
     "A bearer token that may only view cameras and review alerts"},
    {"tls-cert", SERVE | COMMAND_HEALTH, TEXT(tls_cert, "FILE"),
     "A PEM certificate chain, to serve HTTPS"},
    {"tls-key", SERVE | COMMAND_HEALTH, TEXT(tls_key, "FILE"), "Its PEM private key"},
    {"allow-net", SERVE, G_OPTION_ARG_STRING_ARRAY, &settings.allowed_networks, "CIDR", 0,
     "A private network that users' URLs may reach; can be repeated"},
    {"public-url", SERVE, TEXT(public_url, "URL"), "The console's address, for links in messages"},
    {"mqtt-url", SERVE, TEXT(mqtt_url, "URL"), "An MQTT broker to publish the cameras' state to"},
    {"tile-url", SERVE, TEXT(tile_url, "TEMPLATE"), "The map's tiles, with {z}, {x} and {y}"},
    {"tile-attribution", SERVE, TEXT(tile_attribution, "TEXT"), "The credit that the map shows"},
    {"backbones", SERVE, TEXT(backbones, "DIR"),
     "A directory of ImageNet weights, as timm/NAME/model.safetensors"},
    {"upstream", SERVE, TEXT(upstream, "URL"),
     "Be a replica, which predicts with that server's models"},
    {"engine", COMPUTING, TEXT(engine, "compiled|torch"), "What runs predictions on a CPU"},
    {"precision", COMPUTING, TEXT(precision, "auto|fp32"),
     "auto is int8 for the models that passed validation in it"},
    {"device", COMPUTING, TEXT(device, "auto|cpu|cuda:N"), "Where to compute"},
    {"log-format", SERVE | WORKER, TEXT(log_format, "auto|json|text"),
     "auto is text on a terminal"},
    {"threads", COMPUTING, NUMBER(threads, 0), "Compute threads; 0 is one for each usable core"},
    {"workers", SERVE, NUMBER(workers, 0), "Jobs to run at once; 0 leaves them to remote workers"},
    {"worker-timeout", SERVE | WORKER, NUMBER(worker_timeout, 1),
     "Seconds of silence after which a worker counts as lost"},
    {"queue", SERVE, NUMBER(queue, 1), "Predictions that may wait for a thread"},
    {"batch", SERVE, NUMBER(batch, 0),
     "Images that the torch engine runs at once; 0 is 16 on a GPU, else 1"},
    {"plans", SERVE, NUMBER(plans, 1), "Image shapes that each model keeps ready on each thread"},
    {"model-cache-mb", SERVE, NUMBER(model_cache_mb, 1), "Memory for loaded models"},
    {"max-connections", SERVE, NUMBER(max_connections, 8),
     "Past this, the longest idle connection is closed"},
    {"max-image-mb", SERVE, NUMBER(max_image_mb, 1), "The largest image file"},
    {"max-megapixels", COMPUTING, NUMBER(max_megapixels, 1), "The largest image"},
    {"max-decode-mb", SERVE, NUMBER(max_decode_mb, 0),
     "Memory for the large images being processed at once; 0 is automatic"},
    {"max-json-mb", SERVE, NUMBER(max_json_mb, 1), "The largest JSON body, images aside"},
    {"max-model-mb", SERVE, NUMBER(max_model_mb, 1), "The largest model, backbone or checkpoint"},
    {"max-archive-gb", SERVE, NUMBER(max_archive_gb, 1), "The largest archive, unpacked"},
    {"max-archive-entries", SERVE, NUMBER(max_archive_entries, 1), "The most files in an archive"},
    {"reserve-mb", SERVE, NUMBER(reserve_mb, 0), "Disk space that files must leave for alerts"},
    {"keep-checkpoints-mb", SERVE, NUMBER(keep_checkpoints_mb, 0),
     "Disk space for the checkpoints of failed and cancelled jobs"},
    {"keep-frames-mb", SERVE, NUMBER(keep_frames_mb, 0), "Disk space for alerts' evidence"},
    {"keep-records", SERVE, NUMBER(keep_records, 1),
     "How many to keep of each: training steps, events and closed alerts"},
    {"cache-mb", SERVE | WORKER, NUMBER(cache_mb, 0), "A worker's memory for decoded images"},
    {"server", WORKER, TEXT(server, "URL"), "The server to take jobs from"},
    {"name", WORKER, TEXT(worker_name, "NAME"), "What runs call this worker; else the host name"},
    {"once", WORKER, G_OPTION_ARG_NONE, &settings.once, NULL, 0, "Exit after one job"},
    {"dedicated", WORKER, G_OPTION_ARG_NONE, &settings.dedicated, NULL, 0,
     "Take only the jobs that name this worker's kind of device"},
    {"weights", OFFLINE, TEXT(model_file, "FILE"), "A model file to use in place of the starter"},
    {"model", PREDICTING, TEXT(starter, "NAME"), "A starter to use in place of the default"},
    {"min-score", DETECTING, TEXT(min_score, "SCORE"),
     "The lowest score to report; else the model's"},
    {"iou", DETECTING, TEXT(iou, "CIOU"), "The overlap at which the lower-scored box is dropped"},
    {"size", DETECTING, TEXT(size, "PIXELS"), "The longer side that an image is resized to"},
    {"tile", PREDICTING, TEXT(tile, "PIXELS"),
     "Also run on tiles of this side; 0 turns off the tiling of large images"},
    {"nms", DETECTING, TEXT(nms, "joint|plain"), "joint, the default, weighs boxes by the mask"},
    {"masks", COMMAND_DETECT, G_OPTION_ARG_NONE, &settings.masks, NULL, 0, "Also print masks"},
    {"stride", PREDICTING, TEXT(stride, "SECONDS"),
     "The time between a video's examined frames; 0 is every frame"},
    {"output", COMMAND_SURVEY, TEXT(output, "DIR"),
     "Where to write detections.geojson and report.html"},
    {"output", COMMAND_EXPORT, TEXT(output, "FILE"), "The file to write; else MODEL.onnx"},
    {"camera", COMMAND_REPLAY, TEXT(camera_file, "FILE"), "A camera's settings, as JSON"},
};

static bool read_variable(const struct flag *flag, GError **error)
{
    g_autofree char *suffix = g_strdelimit(g_ascii_strup(flag->name, -1), "-", '_');
    g_autofree char *variable = g_strconcat("FIRETOWER_", suffix, NULL);
    const char *text = g_getenv(variable);
    if (!text || !*text)
        return true;

    gint64 number;
    switch (flag->type) {
    case G_OPTION_ARG_INT:
        if (!g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &number, NULL))
            return fail(error, ERROR_INVALID_ARGUMENT, "%s must be an integer, not '%s'", variable,
                        text);
        *(int *)flag->value = (int)number;
        break;
    case G_OPTION_ARG_NONE:
        *(gboolean *)flag->value = !g_str_equal(text, "0") && !g_str_equal(text, "false");
        break;
    case G_OPTION_ARG_STRING_ARRAY: *(char ***)flag->value = g_strsplit(text, ",", -1); break;
    default: *(const char **)flag->value = text;
    }
    return true;
}

static char *format_help(const struct flag *flag)
{
    if (flag->type == G_OPTION_ARG_INT)
        return g_strdup_printf("%s [%d]", flag->help, *(int *)flag->value);
    if (flag->type == G_OPTION_ARG_FILENAME && *(char **)flag->value)
        return g_strdup_printf("%s [%s]", flag->help, *(char **)flag->value);
    return g_strdup(flag->help);
}

/* Fills in the settings whose default of 0 depends on the machine. */
static void resolve_automatic_values(void)
{
    enum { MIN_DECODE_MB = 512, DECODE_MB_PER_THREAD = 128 };
    struct cgroup_limits limits = cgroup_read_limits("/");
    if (settings.threads == 0)
        settings.threads = (int)fmin(g_get_num_processors(), ceil(limits.cores));
    if (settings.max_decode_mb == 0) {
        int preferred_mb = MAX(MIN_DECODE_MB, DECODE_MB_PER_THREAD * settings.threads);
        settings.max_decode_mb = (int)fmin(preferred_mb, limits.memory_bytes / MEGABYTE / 3);
    }
}

static bool check_flag(const struct flag *flag, GError **error)
{
    if (flag->type == G_OPTION_ARG_INT && *(int *)flag->value < flag->minimum)
        return fail(error, ERROR_INVALID_ARGUMENT, "--%s must be at least %d", flag->name,
                    flag->minimum);
    const char *text = flag->type == G_OPTION_ARG_FILENAME ? *(char **)flag->value : NULL;
    if (!text)
        return true;
    if (!*text)
        return fail(error, ERROR_INVALID_ARGUMENT, "--%s must not be empty", flag->name);
    g_auto(GStrv) choices = g_strsplit(flag->placeholder, "|", -1);
    g_autofree char *choice_list = g_strjoinv(" or ", choices);
    return !choices[1] || strchr(choice_list, 'N') ||
           g_strv_contains((const char **)choices, text) ||
           fail(error, ERROR_INVALID_ARGUMENT, "--%s must be %s, not '%s'", flag->name, choice_list,
                text);
}

static bool check_values(GError **error)
{
    for (const struct flag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++)
        if (!check_flag(flag, error))
            return false;
    if (!check_public_url(settings.public_url, error) || !check_tile_url(settings.tile_url, error))
        return false;
    if (!settings.tls_cert != !settings.tls_key)
        return fail(error, ERROR_INVALID_ARGUMENT, "HTTPS needs both --tls-cert and --tls-key");
    if (settings.token && g_strcmp0(settings.token, settings.predict_token) == 0)
        return fail(error, ERROR_INVALID_ARGUMENT, "--predict-token must differ from --token");
    if (settings.operator_token &&
        (g_strcmp0(settings.operator_token, settings.token) == 0 ||
         g_strcmp0(settings.operator_token, settings.predict_token) == 0))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "--operator-token must differ from --token and --predict-token");
    return true;
}

bool settings_parse(enum command command, const char *usage, char ***arguments, GError **error)
{
    g_autoptr(GPtrArray) help = g_ptr_array_new_with_free_func(g_free);
    GOptionEntry entries[G_N_ELEMENTS(flags) + 1] = {0};
    for (const struct flag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++) {
        if (!(flag->commands & (int)command))
            continue;
        char *text = format_help(flag);
        entries[help->len] = (GOptionEntry){.long_name = flag->name,
                                            .arg = flag->type,
                                            .arg_data = flag->value,
                                            .description = text,
                                            .arg_description = flag->placeholder};
        g_ptr_array_add(help, text);
        if (!read_variable(flag, error))
            return false;
    }

    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_description(
        context, "Each flag has a variable: FIRETOWER_MAX_IMAGE_MB for --max-image-mb, and so on.");
    if (!g_option_context_parse_strv(context, arguments, error) || !check_values(error))
        return false;
    resolve_automatic_values();
    return true;
}
