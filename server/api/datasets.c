#include "api/resources.h"
#include "dataset/export.h"
#include "jobs/importer.h"

enum { EXPORT_PAGE_SIZE = 100 };

static bool put_dataset(request *r, GError **error)
{
    const char *name = get_unversioned_name(r, error);
    if (name && request_is_form(r))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "send the archive itself, not a form: curl -T set.zip URL");
    return name &&
           reply_json(r, 201,
                      import_archive(get_store(r), request_get_body_descriptor(r), name, 0, error));
}

static bool list_datasets(request *r, GError **error)
{
    struct dataset_filter filter = {get_string_parameter(r, "name"),
                                    json_get_boolean(request_get_parameters(r), "latest")};
    return reply_page(r, store_list_datasets(get_store(r), filter, get_page(r), error));
}

static bool get_dataset(request *r, GError **error)
{
    return reply_json(r, 200,
                      store_get_dataset(get_store(r), get_string_parameter(r, "name"), error));
}

static bool delete_dataset(request *r, GError **error)
{
    return store_delete_dataset(get_store(r), get_string_parameter(r, "name"), error);
}

struct download {
    struct store *store;
    exporter *exporter;
    json_t *ref;
    json_t *samples; /* the current page's items */
    size_t next_index;
    gint64 last_number; /* of the last sample exported; removed samples leave gaps */
    bool is_finished;
};

static void download_free(void *pointer)
{
    g_autofree struct download *download = pointer;
    exporter_free(download->exporter);
    json_decref(download->ref);
    json_decref(download->samples);
}

static bool load_next_samples(struct download *download, GError **error)
{
    struct page cursor = {.after = download->last_number, .limit = EXPORT_PAGE_SIZE};
    g_autoptr(record_list) list =
        store_list_samples(download->store, json_string_value(download->ref), NULL, cursor, error);
    json_auto_t *page = convert_page_to_json(list, error);
    json_decref(download->samples);
    download->samples = json_incref(json_object_get(page, "items"));
    download->next_index = 0;
    return page != NULL;
}

static GBytes *read_next_chunk(void *pointer, GError **error)
{
    struct download *download = pointer;
    if (download->is_finished)
        return NULL;
    if (download->next_index == json_array_size(download->samples) &&
        !load_next_samples(download, error))
        return NULL;
    const json_t *record = json_array_get(download->samples, download->next_index++);
    download->last_number = json_get_integer(record, "number");
    download->is_finished = !record;
    return record ? exporter_add(download->exporter, record, NULL, error)
                  : exporter_finish(download->exporter, error);
}

static bool export_dataset(request *r, GError **error)
{
    json_auto_t *report = store_get_dataset(get_store(r), get_string_parameter(r, "name"), error);
    if (!report)
        return false;
    enum export_format format =
        json_field_is(request_get_parameters(r), "format", "coco") ? EXPORT_COCO : EXPORT_YOLO;
    struct download download = {get_store(r), exporter_new(format, report, get_file_reader(r)),
                                .ref = json_version_ref(report)};
    reply_stream(
        r, "application/zip",
        (struct stream){read_next_chunk, download_free, g_memdup2(&download, sizeof download)});
    reply_header(r, "Content-Disposition", "attachment; filename=\"%s.zip\"",
                 json_get_string(report, "name"));
    return true;
}

const struct route dataset_routes[] = {
    {"uploadDataset", put_dataset, .body = BODY_ARCHIVE},
    {"listDatasets", list_datasets, .body = BODY_NONE},
    {"getDataset", get_dataset, .body = BODY_NONE},
    {"deleteDataset", delete_dataset, .body = BODY_NONE},
    {"exportDataset", export_dataset, .body = BODY_NONE},
    {0},
};
