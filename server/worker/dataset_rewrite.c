#include "worker/dataset_rewrite.h"

#include "base/parallel.h"
#include "base/spool.h"
#include "dataset/export.h"
#include "worker/inputs.h"
#include "worker/reporter.h"

#include <glib/gstdio.h>

struct rewriter {
    struct dataset_rewrite job;
    exporter *exporter;
    int archive;
    guint done_count, total_count;
    const json_t *records; /* the current page, and its transformed files: */
    GBytes **files;
};

static bool transform_record(void *context, guint index, GError **error)
{
    struct rewriter *r = context;
    json_t *record = json_array_get(r->records, index);
    g_autoptr(GBytes) file = fetch_file(json_get_string(record, "image"), error);
    r->files[index] = file ? r->job.transform(r->job.context, record, file, error) : NULL;
    if (!r->files[index])
        return false;
    guint done_count = (guint)g_atomic_int_add(&r->done_count, 1) + 1;
    return reporter_count_images(NULL, done_count, r->total_count, error);
}

static bool rewrite_page(void *context, const json_t *records, GError **error)
{
    struct rewriter *r = context;
    guint count = (guint)json_array_size(records);
    g_autofree GBytes **files = r->files = g_new0(GBytes *, count);
    r->records = records;
    bool succeeded = parallel_for(count, transform_record, r, error);
    for (guint i = 0; i < count; i++) {
        g_autoptr(GBytes) file = files[i];
        g_autoptr(GBytes) chunk =
            succeeded ? exporter_add(r->exporter, json_array_get(records, i), file, error) : NULL;
        succeeded = chunk && spool_write_bytes(r->archive, chunk, error);
    }
    return succeeded;
}

GBytes *rewrite_dataset(struct dataset_rewrite rewrite, GError **error)
{
    g_autofd int archive = spool_open(g_get_tmp_dir(), error);
    if (archive < 0)
        return NULL;
    g_autoptr(exporter) writer = exporter_new(EXPORT_COCO, rewrite.stats, get_server_file_reader());
    struct rewriter r = {.job = rewrite,
                         .exporter = writer,
                         .archive = archive,
                         .total_count = (guint)json_get_integer(rewrite.stats, "images")};
    if (!fetch_samples(rewrite.dataset_ref, NULL, rewrite_page, &r, error))
        return NULL;
    g_autoptr(GBytes) trailer = exporter_finish(writer, error);
    return trailer && spool_write_bytes(archive, trailer, error) ? spool_map(archive, error) : NULL;
}
