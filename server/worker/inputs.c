#include "worker/inputs.h"

#include "net/server_client.h"
#include "worker/reporter.h"

enum { PAGE_SIZE = 100 };

GBytes *fetch_file(const char *hash, GError **error)
{
    reporter_reset_watchdog();
    return server_client_request("GET", NULL, error, "/v1/files/%s", hash);
}

static GBytes *read_server_file(G_GNUC_UNUSED void *context, const char *hash, GError **error)
{
    return fetch_file(hash, error);
}

struct file_reader get_server_file_reader(void)
{
    return (struct file_reader){.read = read_server_file};
}

GBytes *fetch_checkpoint(gint64 run_id, GError **error)
{
    return server_client_request("GET", NULL, error, "/v1/runs/%" G_GINT64_FORMAT "/checkpoint",
                                 run_id);
}

model *fetch_model(const char *ref, GError **error)
{
    g_autoptr(GBytes) file =
        server_client_request("GET", NULL, error, "/v1/models/%s/weights", ref);
    return file ? model_open(file, engine_get_default_kind(), error) : NULL;
}

json_t *fetch_dataset_stats(const char *ref, GError **error)
{
    return server_client_request_json("GET", NULL, error, "/v1/datasets/%s", ref);
}

bool fetch_samples(const char *ref, const char *split,
                   bool (*visit)(void *context, const json_t *records, GError **error),
                   void *context, GError **error)
{
    g_autofree char *filter = split ? g_strconcat("&split=", split, NULL) : g_strdup("");
    for (g_autofree char *cursor = g_strdup("0"); cursor;) {
        json_auto_t *page = server_client_request_json(
            "GET", NULL, error, "/v1/datasets/%s/samples?limit=%d&cursor=%s%s", ref, PAGE_SIZE,
            cursor, filter);
        if (!page || !visit(context, json_object_get(page, "items"), error))
            return false;
        reporter_reset_watchdog();
        g_set_str(&cursor, json_get_string(page, "next"));
    }
    return true;
}

static bool add_records(void *context, const json_t *records, G_GNUC_UNUSED GError **error)
{
    training_dataset *dataset = context;
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        training_dataset_add_item(dataset, sample_from_json(record, dataset->model_config->classes),
                                  json_get_string(record, "label") != NULL);
        training_dataset_get_item(dataset, dataset->items->len - 1)->number =
            json_get_integer(record, "number");
    }
    return true;
}

training_dataset *fetch_datasets(const model_config *config, char *const *refs, const char *split,
                                 gssize cache_bytes, GError **error)
{
    g_autoptr(training_dataset) dataset =
        training_dataset_new(config, get_server_file_reader(), cache_bytes);
    for (; *refs; refs++) {
        json_auto_t *stats = fetch_dataset_stats(*refs, error);
        if (!stats)
            return NULL;
        g_auto(GStrv) classes = json_to_strv(json_object_get(stats, "classes"));
        training_dataset_begin_source(dataset, classes);
        if (!fetch_samples(*refs, split, add_records, dataset, error))
            return NULL;
    }
    return g_steal_pointer(&dataset);
}

training_dataset *fetch_dataset(const model_config *config, const char *ref, const char *split,
                                gssize cache_bytes, GError **error)
{
    return fetch_datasets(config, (char *[]){(char *)ref, NULL}, split, cache_bytes, error);
}
