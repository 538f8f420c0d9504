/* The input is files, each a name on a line and then its content, with form feeds between them. */
#include "dataset/import.h"

#include "target.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib/gstdio.h>
#include <sys/mman.h>

static char *store_file(G_GNUC_UNUSED void *unused, GBytes *content, G_GNUC_UNUSED GError **error)
{
    return g_compute_checksum_for_bytes(G_CHECKSUM_MD5, content);
}

static bool store_sample(G_GNUC_UNUSED void *unused, json_t *record, G_GNUC_UNUSED GError **error)
{
    return record != NULL;
}

static void add_file(struct archive *tar, const char *name, const void *content, size_t size)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, (la_int64_t)size);
    if (archive_write_header(tar, entry) == ARCHIVE_OK)
        archive_write_data(tar, content, size);
    archive_entry_free(entry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static GBytes *jpeg;
    if (!jpeg) {
        g_autoptr(image) blank = image_new(40, 30);
        memset(blank->pixels, 0, (gsize)40 * 30 * 3);
        jpeg = image_encode_jpeg(blank, NULL);
    }
    g_autofd int file = memfd_create("archive", 0);
    struct archive *tar = archive_write_new();
    archive_write_set_format_gnutar(tar);
    archive_write_open_fd(tar, file);
    add_file(tar, "a.jpg", g_bytes_get_data(jpeg, NULL), g_bytes_get_size(jpeg));
    for (const uint8_t *end = data + size, *content;
         (content = memchr(data, '\n', (size_t)(end - data)));) {
        g_autofree char *name = g_strndup((const char *)data, (gsize)(content++ - data));
        const uint8_t *next = memchr(content, '\f', (size_t)(end - content));
        add_file(tar, name, content, (size_t)((next ? next : end) - content));
        data = next ? next + 1 : end;
    }
    archive_write_free(tar);

    g_autoptr(GError) error = NULL;
    json_auto_t *report =
        dataset_import(file, (struct import_sink){store_file, store_sample, NULL}, &error);
    require_one_of(report, error);
    return 0;
}
