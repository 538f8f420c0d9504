#include "dataset/archive.h"

#include "base/settings.h"
#include "dataset/path_info.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 * 1024 };

struct archive_reader {
    struct archive *archive;
    struct archive_entry *entry;
    gint64 entries;
    gint64 declared_bytes, read_bytes; /* a header may understate its file's size */
};

static bool fail_reading(archive_reader *reader, GError **error)
{
    const char *reason = archive_error_string(reader->archive);
    const char *format = archive_format_name(reader->archive);
    if (format && strstr(format, "deflation-64"))
        return fail(error, ERROR_UNSUPPORTED,
                    "the zip uses Deflate64 compression, as Windows Explorer does for large "
                    "archives; zip it again with: tar -a -cf dataset.zip DIRECTORY");
    if (archive_read_has_encrypted_entries(reader->archive) > 0)
        return fail(error, ERROR_UNSUPPORTED, "the zip is encrypted; zip it without a password");
    return fail(error, ERROR_INVALID_ARGUMENT, "the archive is truncated or damaged (%s)",
                reason ? reason : "no reason given");
}

archive_reader *archive_open(int descriptor, GError **error)
{
    g_autoptr(archive_reader) reader = g_new0(archive_reader, 1);
    struct archive *archive = reader->archive = archive_read_new();
    archive_read_support_format_zip(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    lseek(descriptor, 0, SEEK_SET);
    if (archive_read_open_fd(archive, descriptor, BLOCK_BYTES) == ARCHIVE_OK)
        return g_steal_pointer(&reader);
    if (archive_errno(archive) != EILSEQ) /* libarchive's code for an unknown format */
        fail_reading(reader, error);
    else
        fail(error, ERROR_UNSUPPORTED,
             "the body is not a zip, tar or compressed tar archive; send one with "
             "curl -T dataset.zip URL");
    return NULL;
}

void archive_close(archive_reader *reader)
{
    archive_read_free(reader->archive);
    g_free(reader);
}

static bool check_limits(const archive_reader *reader, GError **error)
{
    if (reader->entries > settings.max_archive_entries)
        return fail(error, ERROR_TOO_LARGE,
                    "the archive has more than %d entries (--max-archive-entries)",
                    settings.max_archive_entries);
    if (MAX(reader->declared_bytes, reader->read_bytes) > settings.max_archive_gb * GIGABYTE)
        return fail(error, ERROR_TOO_LARGE,
                    "the archive unpacks to more than %d GB (--max-archive-gb)",
                    settings.max_archive_gb);
    return true;
}

/*
 * Percent-encodes a name in a legacy code page, so that distinct names stay distinct. The byte
 * after a non-ASCII one is encoded too: in GBK and Shift JIS it may be a letter or a backslash.
 */
static char *escape_legacy_path(const char *path)
{
    GString *escaped = g_string_new(NULL);
    bool follows_non_ascii = false;
    for (const guchar *byte = (const guchar *)path; *byte; byte++) {
        if (*byte >= 0x80 || (follows_non_ascii && *byte >= '@'))
            g_string_append_printf(escaped, "%%%02X", *byte);
        else
            g_string_append_c(escaped, (char)*byte);
        follows_non_ascii = *byte >= 0x80;
    }
    return g_string_free(escaped, FALSE);
}

static char *clean_path(const char *path)
{
    g_autofree char *escaped = g_utf8_validate(path, -1, NULL) ? NULL : escape_legacy_path(path);
    g_autofree char *normalized = path_normalize(escaped ? escaped : path);
    g_autofree char *absolute = g_canonicalize_filename(normalized, "/");
    return g_strdup(absolute + strspn(absolute, "/"));
}

char *archive_next(archive_reader *reader, GError **error)
{
    for (;;) {
        int status = archive_read_next_header(reader->archive, &reader->entry);
        if (status == ARCHIVE_EOF)
            return NULL;
        if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) ||
            !archive_entry_pathname(reader->entry)) {
            fail_reading(reader, error);
            return NULL;
        }
        reader->entries++;
        reader->declared_bytes += CLAMP(archive_entry_size(reader->entry), 0, G_MAXINT64 / 4);
        if (!check_limits(reader, error))
            return NULL;
        if (archive_entry_filetype(reader->entry) != AE_IFDIR)
            return clean_path(archive_entry_pathname(reader->entry));
    }
}

bool archive_is_regular_file(archive_reader *reader)
{
    return archive_entry_filetype(reader->entry) == AE_IFREG ||
           archive_entry_hardlink(reader->entry);
}

bool archive_has_utf8_path(archive_reader *reader)
{
    return g_utf8_validate(archive_entry_pathname(reader->entry), -1, NULL);
}

gint64 archive_file_size(archive_reader *reader)
{
    return archive_entry_size(reader->entry);
}

char *archive_link_target(archive_reader *reader)
{
    const char *target = archive_entry_hardlink(reader->entry);
    return target ? clean_path(target) : NULL;
}

GBytes *archive_read_content(archive_reader *reader, gsize limit, GError **error)
{
    g_autoptr(GByteArray) content = g_byte_array_new();
    guint8 block[BLOCK_BYTES];
    while (content->len < limit) {
        la_ssize_t count =
            archive_read_data(reader->archive, block, MIN(sizeof block, limit - content->len));
        if (count == 0)
            break;
        reader->read_bytes += count;
        if (!(count < 0 ? fail_reading(reader, error) : check_limits(reader, error)))
            return NULL;
        g_byte_array_append(content, block, (guint)count);
    }
    /* The array grew in powers of two, and thousands of these are held at once. */
    return g_bytes_new(content->data, content->len);
}
