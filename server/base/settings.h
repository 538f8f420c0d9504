/*
 * The process's settings, from flags and FIRETOWER_* variables. They are read-only once threads
 * start. main.c and commands/ read the global, and pass what a module needs to it.
 */
#pragma once

#include "base/error.h"
#include "base/units.h"

enum command {
    COMMAND_SERVE = 1 << 0,
    COMMAND_WORKER = 1 << 1,
    COMMAND_DETECT = 1 << 2,
    COMMAND_BACKUP = 1 << 3,
    COMMAND_REPLAY = 1 << 4,
    COMMAND_HEALTH = 1 << 5,
    COMMAND_EXPORT = 1 << 6,
    COMMAND_CLASSIFY = 1 << 7,
    COMMAND_SURVEY = 1 << 8,
};

struct settings {
    const char *listen, *data, *token, *predict_token, *operator_token, *tls_cert, *tls_key,
        *backbones;
    char **allowed_networks;
    const char *public_url, *mqtt_url, *tile_url, *tile_attribution;
    const char *engine, *precision, *device, *log_format;
    int threads, workers, queue, plans, batch;
    int max_image_mb, max_megapixels, max_decode_mb, max_json_mb, max_model_mb;
    int max_archive_gb, max_archive_entries;
    int max_connections, worker_timeout;
    int reserve_mb, keep_checkpoints_mb, keep_frames_mb, keep_records;
    const char *upstream, *server, *worker_name;
    gboolean once, dedicated;
    int cache_mb, model_cache_mb;
    const char *model_file, *camera_file;
    const char *output, *starter, *stride;
    const char *size, *tile, *min_score, *iou, *nms; /* as the API's parameters; parsed later */
    gboolean masks;
};

extern struct settings settings;

/* For --plans where images come from datasets or directories, and so vary in shape. */
enum { MANY_PLANS = 12 };

/* Takes the command's flags out of *arguments and leaves the rest. `usage` heads --help. */
bool settings_parse(enum command command, const char *usage, char ***arguments, GError **error);
